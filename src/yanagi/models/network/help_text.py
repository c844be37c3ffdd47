"""The text that the docstrings of the network regressor and classifier share."""

NETWORK = {
    "method": """
        It averages a few small networks. Each leaves out one fold of the rows, which tells it when to stop. Text,
        dates and missing values need no encoding, and numbers no scaling.""",
    "settings": """
        width : int, default=128
            The units in each hidden layer.
        depth : int, default=3
            The number of hidden layers.
        n_networks : int, default=4
            How many networks are averaged, which is also the number of folds. A single one chooses its number of steps
            on a fifth of the rows, and is then fitted to all.
        max_steps : int or "auto", default="auto"
            The batches that a network learns from, unless it stops early. The learning rate falls to 0 over them.
            `"auto"` is from 200 to 30,000, by the table's length.
        batch_size : int, default=128
            The most rows in a batch.
        learning_rate : float, default=0.006
            AdamW's step size, at its peak.
        weight_decay : float, default=0.04
            Each step shrinks the parameters by this share of the learning rate.
        dropout : float or "auto", default="auto"
            The share of the hidden units that each row does without in training. `"auto"` is 0.03 for a number, and
            0.1 for classes.
        validation_fraction : float or "auto", default="auto"
            About the share of the rows that each network leaves out, up to 0.5. `"auto"` is one of `n_networks` folds.
            With less, each learns from more rows, but some rows have no held-out prediction.
        derive : bool, default=True
            Whether the networks also read scores of free text, and the calendar parts of dates. With False, text is a
            category.""",
    "learned": """
        n_steps_ : ndarray
            The step after which each network was kept.
        validation_loss_ : float or None
            The mean loss of the held-out rows, or of `X_val`. A table of under 20 rows has none.
        oof_prediction_ : ndarray or None
            Each training row's prediction by the network that did not learn from it, where there were folds. It is not
            saved.""",
}
