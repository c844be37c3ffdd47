"""Each kind of page, in Chromium: on a phone, on a desk and on paper."""

import datetime as dt
import io
import re

import numpy as np
import polars as pl
import pytest
from pypdf import PdfReader

import yanagi as yg

LONG = "number_of_customer_service_calls_in_the_last_twelve_months"
QUICK = {"model": "boosting", "settings": {"n_estimators": 30, "learning_rate": 0.2}, "effort": "quick"}

# Whatever a reader could not read: text that is small, cut off, or printed over other text, and empty charts.
FAULTS = """() => {
    const faults = [];
    const width = document.documentElement.clientWidth;
    if (document.documentElement.scrollWidth > width) faults.push('the page scrolls sideways');
    for (const part of document.querySelectorAll('figure, td, th, dd, dt, pre'))
        if (part.clientWidth && part.scrollWidth > part.clientWidth + 1) faults.push('overflows: ' + part.innerText);
    for (const header of document.querySelectorAll('th[data-whole]')) {
        const range = document.createRange();
        range.selectNodeContents(header);
        const isLatin = /^[ -~]*$/.test(header.innerText);
        if (isLatin && range.getClientRects().length > header.innerText.split(/[ -]/).length)
            faults.push('a broken word: ' + header.innerText);
    }
    for (const svg of document.querySelectorAll('.picture > svg')) {
        const frame = svg.getBoundingClientRect();
        if (!frame.width) continue;  // the twin for another width of page
        const marks = [...svg.querySelectorAll('g.role-mark > *')].map(mark => mark.getBBox());
        if (!marks.some(box => box.width + box.height)) faults.push('an empty chart');
        const texts = [...svg.querySelectorAll('text')].filter(t => t.textContent && t.getAttribute('opacity') != '0');
        const boxes = texts.map(text => text.getBoundingClientRect());
        texts.forEach((text, k) => {
            const box = boxes[k];
            const size = parseFloat(getComputedStyle(text).fontSize) * frame.width / svg.viewBox.baseVal.width;
            if (size < 10.99) faults.push('small: ' + text.textContent);
            const isOut = box.left < frame.left - 1 || box.right > frame.right + 1
                || box.top < frame.top - 1 || box.bottom > frame.bottom + 1;
            if (isOut || text.textContent.includes('…')) faults.push('cut: ' + text.textContent);
            for (const other of boxes.slice(0, k))
                if (Math.min(box.right, other.right) - Math.max(box.left, other.left) > 1
                    && Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top) > 3)
                    faults.push('overlaps: ' + text.textContent);
        });
    }
    return faults;
}"""


def rows(n=600):
    random = np.random.default_rng(0)
    street = random.integers(25, size=n)
    table = {
        "area": np.where(random.random(n) < 0.05, np.nan, random.lognormal(7, 0.4, n)),
        LONG: random.poisson(2, n),
        "street": [f"Saint {k} of the Very Long Avenue, Upper East" for k in street],
        "sold": [dt.date(2020, 1, 1) + dt.timedelta(int(k)) for k in random.integers(1500, size=n)],
    }
    signal = np.nan_to_num(np.log(table["area"]) - 7) * 2 + (table[LONG] > 2) * (1 + street / 25) + street / 15
    return pl.DataFrame(table), signal + random.normal(0, 0.3, n)


def price():
    table, signal = rows()
    return yg.analyze(table.with_columns(price=np.exp(13 + signal / 2)), formula="log(price) ~ .", **QUICK)


def rare():
    table, signal = rows(1000)
    table = table.with_columns(left=pl.Series(np.where(signal > np.quantile(signal, 0.94), "yes", "no")))
    return yg.analyze(table, "left", cost="miss=10,false_alarm=1", by="street", **QUICK)


def classes():
    table, signal = rows()
    kind = pl.Series([f"a kind of customer, number {k}" for k in signal.argsort().argsort() * 12 // len(signal)])
    return yg.analyze(table.with_columns(kind=kind), "kind", model="tree")


def counts():
    table, signal = rows()
    years = np.random.default_rng(1).uniform(0.1, 1, len(table))
    claims = np.random.default_rng(2).poisson(years * np.exp(signal / 2 - 1))
    return yg.analyze(table.with_columns(years=years, claims=claims), "claims", exposure="years", **QUICK)


def wide():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(400, 100)))
    return yg.analyze(table.with_columns(y=table.to_numpy() @ np.linspace(0, 1e-4, 100)), "y", model="ridge")


def japanese():
    table, signal = rows()
    table = table.with_columns(street=pl.col("street").str.extract(r"(\d+)") + "丁目（東京都千代田区丸の内）")
    table.columns = ["専有面積（平方メートル）", "過去十二か月間のお問い合わせ回数", "所在地", "契約日"]
    table = table.with_columns(解約=pl.Series(np.where(signal > 2, "解約", "継続")), 番号=pl.int_range(pl.len()))
    options = {"cost": "miss=5,false_alarm=1", "id": "番号", "by": "専有面積（平方メートル）", "positive": "解約"}
    return yg.analyze(table, "解約", **options, **QUICK)


@pytest.mark.parametrize("make", [price, rare, classes, counts, wide, japanese])
def test_a_page_can_be_read_on_a_phone_a_desk_and_paper(opened, tmp_path, make):
    language = "ja" if make is japanese else "en"
    make().save_report(tmp_path / "report.html", language=language)
    page = opened(tmp_path / "report.html")
    assert page.evaluate(FAULTS) == []
    assert not re.search(r"\b(NaN|nan|None|inf|undefined)\b", page.text_content("main"))
    for_the_client = page.text_content("#story") + page.text_content("#findings")
    assert not re.search(r"\blog\b|--[a-z]|…", for_the_client)
    if make is japanese:
        assert re.findall("[A-Za-z]{2,}", for_the_client + page.text_content("header")) == []

    page.set_viewport_size({"width": 1280, "height": 950})
    assert page.evaluate(FAULTS) == []
    assert page.evaluate("document.querySelector('#story').getBoundingClientRect().bottom") <= 950

    printed = [each.extract_text() for each in PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages]
    assert all(text.strip() for text in printed)
    if language == "en":
        printed = ["".join(text.split()) for text in printed]
        assert "notcauses" in printed[0] and printed[1].startswith("1")
        # No page ends with a heading, or with the words that lead from it to a table or a chart.
        leads = page.locator(".lead:not(.alone), h2, h3, .part").all_text_contents()
        assert not any(text.endswith("".join(lead.split())) for text in printed for lead in leads)


@pytest.mark.parametrize("language", ["en", "ja"])
def test_the_page_of_a_check_can_be_read_on_a_phone(opened, tmp_path, language):
    table, signal = rows()
    table = table.with_columns(price=np.exp(13 + signal / 2))
    yg.check(price().model, table.with_columns(table["area"] / 10)).save(tmp_path / "check.html", language=language)
    assert opened(tmp_path / "check.html").evaluate(FAULTS) == []


def test_the_forecast_of_one_series_spans_a_desk_and_fits_a_phone(opened, tmp_path):
    days = np.arange(120)
    units = np.random.default_rng(0).poisson(40 + 10 * (days % 7 > 4))
    sales = pl.DataFrame({"day": np.datetime64("2024-01-01") + days, "units": units})
    yg.forecast(sales, "units", time="day", horizon=7).save(tmp_path)
    page = opened(tmp_path / "report.html")
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 950})
        assert page.evaluate(FAULTS) == []
        (picture,) = page.locator("#section-1 svg:visible").all()
        assert picture.bounding_box()["width"] > 0.8 * width


def test_millions_are_written_out_on_a_japanese_page(opened, tmp_path):
    price().save_report(tmp_path / "report.html", language="ja")
    page = opened(tmp_path / "report.html")
    labels = " ".join(page.locator(".picture text").all_text_contents())
    assert ",000,000" in labels and not re.search(r"\d(M|e\+)", labels)
    assert page.evaluate(FAULTS) == []
