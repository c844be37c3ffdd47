// node predict.cjs MODEL ROWS: prints the model's first output for a JSON object of columns.
const fs = require("node:fs");
const ort = require("onnxruntime-node");

async function main(model, rows) {
  const session = await ort.InferenceSession.create(model);
  const feeds = {};
  for (const [name, cells] of Object.entries(JSON.parse(fs.readFileSync(rows, "utf8")))) {
    const isText = typeof cells[0] === "string";
    const values = isText ? cells : Float64Array.from(cells, (cell) => cell ?? NaN);
    feeds[name] = new ort.Tensor(isText ? "string" : "float64", values, [cells.length]);
  }
  const outputs = await session.run(feeds);
  console.log(JSON.stringify(Array.from(outputs[session.outputNames[0]].data)));
}

main(...process.argv.slice(2));
