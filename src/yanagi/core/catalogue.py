"""The sentence of every notice, by its code. One that may reach a page is marked as translatable.

A field is the notice's `column`, its `count` or one of its details. `translation.py` lists the formats.
"""

from yanagi.core.translation import translatable

SENTENCES = {
    # Reading a file. `option` is the argument that settles the matter, as Python and the command spell it
    "encoding_guessed": (
        "{file} is not in UTF-8, and was read as {encoding}. If {example!r} looks wrong, name the encoding, as in "
        "{option}."
    ),
    "sheet_chosen": "Read the sheet {sheet!r} of {file}, which also has {others}. To choose, pass {option}.",
    "rows_above_header": (
        "Skipped {count:counted row} above the header of {file}, from {cells}. To choose the header, pass {option}."
    ),
    "header_of_several_rows": (
        "Read rows {first} to {last} of {file} as one header, down to {cells}. If that is data, pass {option}."
    ),
    "repeated_names": (
        "More than one column of {file} is named {names}. The first keeps the name, and the later ones are read as "
        "{numbered}."
    ),
    "row_names": "Left out the row names of {file}, such as {example!r}. To keep them, add a header.",
    "orders_not_read": (
        "Took the levels of {columns} in {file} as unordered. If they have an order, install pyarrow to read it, or "
        "give it with order= (--order)."
    ),
    "short_rows": "Some rows of {file}, from row {row:,}, end early. Their last values are missing.",
    "empty_rows": (
        "Skipped {count:counted empty row} within the table of {file}, from row {row:,}. If the table ends there, "
        "pass {option}."
    ),
    "footer": (
        "Left out {count:counted row} of totals or notes at the end of {file}, from row {row:,} ({cells}). To read "
        "that row too, pass {option}."
    ),
    "maybe_totals": "Row {row:,} of {file} ({cells}) may be one of totals, but is read as data.",
    "twin_levels": "Column {column!r} has {levels} as separate levels. If they are one, spell it one way.",
    "decimal_comma": (
        "Column {column!r} is read with a decimal comma, as in {example!r}, though others have a point. If it holds "
        "lists, pass {option}."
    ),
    "currency_assumed": (
        "Column {column!r} is in {unit!r}, and held bare numbers in training. They are taken to be in one currency."
    ),
    "short_years": "Column {column!r} has two-digit years: {example!r} is read as {date:%Y-%m-%d}.",
    "short_years_maybe_first": (
        "Column {column!r} has two-digit years: {example!r} is read as {date:%Y-%m-%d}. If the year comes first, pass "
        "{option}."
    ),
    "mixed_units": "Column {column!r} mixes {units}, so it is read as text.",
    "units_and_bare_numbers": "{units} and bare numbers",
    "codes_as_text": "Column {column!r} seems to hold codes, as {stray}, so it is read as text.",
    "lists_as_text": (
        "Column {column!r} does not have the decimal mark that was given, as {stray}, so it is read as text."
    ),
    "strays_as_text": "Column {column!r} is mostly {family}s, but {stray}, so it is read as text.",
    "stray": "row {row:,} holds {cell!r}",
    "strays": "row {row:,} holds {cell!r} ({count:counted such row})",
    # Columns and outcomes
    "no_time_zone": (
        "Column {column!r} had no time zone in training, so its times are taken as clocks in {zone} show them. If "
        "training was in another zone, convert them to that one first."
    ),
    "rare_levels_lumped": (
        "Column {column!r} has more than {most:counted level}, so the {n_lumped:,} rarest share one coefficient."
    ),
    "unfitted_as_missing": "Column {column!r}: {levels} ({count:counted row}) never fitted, and treated as missing.",
    "unfitted_as_average": (
        "Column {column!r}: {levels} ({count:counted row}) never fitted, and treated as the average level."
    ),
    "undefined_term": "{term} is undefined in {count:counted row}, and is treated as missing.",
    "names_matched_loosely": "Read {found} as {wanted}: only case or outer spaces differ.",
    "one_class": "The outcome {column!r} has only one class, {only!r}.",
    "missing_weight": "The weight is missing in {count:counted row}, whose intervals are for a weight of {usual:.3g}.",
    "missing_group": "The group is missing in {count:counted row}. They are kept together as one group.",
    "missing_offset": "The offset is missing or infinite in {count:counted row}, so there is no prediction there.",
    "no_exposure": (
        "The exposure {column!r} is missing, negative or infinite in {count:counted row}, so only the rate can be "
        "predicted there."
    ),
    "zero_exposure": translatable(
        "Left out {count:counted row} in which the exposure {column!r} is 0. {outcome} adds up to {total} there."
    ),
    "missing_exposure": translatable(
        "Left out {count:counted row} in which the exposure {column!r} is missing. {outcome} adds up to {total} there."
    ),
    "looks_like_counts": translatable(
        "{column!r} looks like a count. To model it as one, give --task counts, or --exposure with the column of each "
        "row's time at risk."
    ),
    "looks_like_counts_with_exposure": translatable(
        "{column!r} looks like a count. If {exposure!r} is each row's time at risk, give it as the exposure "
        "(--exposure); otherwise give --task counts."
    ),
    "looks_like_amounts": translatable(
        "{column!r} looks like an amount that is often 0. To model it as one, give --task amounts, or --exposure with "
        "the column of each row's time at risk."
    ),
    "looks_like_amounts_with_exposure": translatable(
        "{column!r} looks like an amount that is often 0. If {exposure!r} is each row's time at risk, give it as the "
        "exposure (--exposure); otherwise give --task amounts."
    ),
    "missing_outcome": "Left out {count:counted row} in which the outcome {column!r} is missing.",
    "mixed_types": (
        "Column {column!r} mixes text ({examples}, in {count:counted row}) with other values, so all of it is read as "
        "text."
    ),
    # New rows. The first sentence is made of the clauses after it
    "unlike_training": "Column {column!r}: {findings:clauses}.",
    "loose_levels": "{levels} ({count:counted row}) matched to a known level, but for case or outer spaces",
    "unseen_levels": "{levels} ({count:counted row}) never seen in training or too rare there, so treated as unknown",
    "new_missing_values": "a missing value in {count:counted row}, where training had none",
    "far_values": "{count:counted value}, such as {example}, far outside the training range of {low} to {high}",
    # Forecasts
    "missing_time": translatable("Left out {count:counted row} in which the time {column!r} is missing."),
    "outside_the_week": translatable(
        "Left out {count:counted row} whose {column!r} is on a day or at an hour that the model never saw."
    ),
    "partial_periods": translatable(
        "Left out {count:counted row} in the periods from {periods}, which the table covers only in part."
    ),
    "repeated_hour": translatable(
        "{column!r} repeats in {count:counted row}, as it does where daylight saving ends. Their mean is used."
    ),
    "absent_periods": translatable(
        "{column!r} has no value in {count:,} of its periods, which count as missing. If they mean 0, pass --gaps zero."
    ),
    "absent_periods_zero": translatable(
        "{column!r} has no value in {count:,} of its periods, which count as 0. If they are unknown, pass "
        "--gaps missing."
    ),
    "stopped_series": translatable(
        "Skipped {n_series:,} series that stopped well before the others: {names}. To forecast one, list it in "
        "--future."
    ),
    "series_without_history": translatable("Skipped {n_series:,} series with no history: {names}."),
    "future_lacks": translatable(
        "The future table lacks {count:,} of the periods to forecast, in {n_series:,} series. They are forecast with "
        "{names} missing."
    ),
    "future_without_history": translatable("Left out {names} of the future table, with no past values to learn from."),
    "short_backtests": translatable(
        "The history is so short that the backtests look only {n_periods:,} ahead. Further on, the ranges are a guess."
    ),
    "no_backtests": translatable("The history is too short for a backtest, so there are no scores and no ranges."),
    # Recipes
    "idle_selector": "{selector} matches no predictor.",
    "unseen_as_missing": (
        "Column {column!r}: {levels} ({count:counted row}) never seen in training, and treated as missing."
    ),
    "log_undefined": "Column {column!r} is 0 or less in {count:counted row}, whose log is -inf or missing.",
    # Models
    "unusable_validation_rows": "Left out {count:counted row} of X_val whose outcome is missing or a new class.",
    "not_derived_on_dask": (
        "Derived columns are off on Dask, so this is the model of derive=False. Pass that to settle it, or fit a table "
        "that is in memory."
    ),
    "exact_repeats": "Left out {count:counted exact repeat} of other rows, which would hide the noise.",
    "jitter": (
        "Added a variance of {variance:.2g} (jitter) to every row, since with so little noise some rows are too alike "
        "to solve for."
    ),
    "vecchia": (
        "With more than {most:,} rows, the Gaussian process uses Vecchia's nearest-neighbour approximation. Choose "
        "method='vecchia' or method='exact' to settle it yourself."
    ),
    "maybe_not_nested": "Only the smaller model uses {columns}. The test holds only if it is nested in the larger.",
    "classical_test": "The test between models is the classical one, whatever their standard errors are.",
    "one_level": "{columns} has only one level in the rows fitted, so it has no coefficient.",
    "aliased_terms": (
        "{terms} cannot be estimated ({n_terms:counted term}): each is constant, has no rows, or follows from earlier "
        "terms. The estimate is null, and predictions do without it."
    ),
    "leverage_needs_weights": (
        "The fit was weighted, so leverage and Cook's distance need the weights: pass sample_weight."
    ),
    "separation": (
        "The classes are separated by {terms}, so these estimates grow without bound and their tests mean nothing. "
        "The model still predicts; alpha='auto' tames it."
    ),
    "only_zeros": (
        "The outcome is 0 in all rows that {terms} set apart, so these estimates grow without bound and their tests "
        "mean nothing. The model still predicts; merge such levels, or set alpha='auto'."
    ),
    "no_overdispersion": "The counts vary no more than Poisson's do, so theta has no bound. Use family='poisson'.",
    "not_converged": "The fit did not converge, so its estimates are rough. A larger alpha helps.",
    "incomplete_rows": (
        "Left out {count:counted row} with a missing value in {columns}, and fitted {n_fitted:counted row}."
    ),
    "one_cluster": "All rows are in one group, so the standard errors are classical, and not clustered.",
    "max_samples_capped": "max_samples is {asked:,}, but there are only {n_rows:,} rows, so each tree draws that many.",
    # Scores and resampling
    "unseen_class": "{column!r} has a class never seen in training in {count:counted row}, scored as wrong.",
    "unscored_without_outcome": "The metrics leave out {count:counted row} in which the outcome {column!r} is missing.",
    "unscored_without_prediction": "The metrics leave out {count:counted row} in which the prediction is missing.",
    "class_absent_from_folds": (
        "The outcome {column!r} has too few rows of {classes} ({count:counted row}): {n_lacking} of "
        "{n_folds:counted fold} must fit without such a class, and give it probability 0."
    ),
    "held_out_unpredicted": (
        "The model gave no prediction for {count:counted held-out row}, which every score leaves out."
    ),
    "held_out_unpredicted_by": (
        "{models} gave no prediction for {count:counted held-out row}, which every score leaves out."
    ),
    "candidates_failed": (
        "{n_failed} of {n_candidates:counted candidate} failed; .failures has each cause. {first}: {cause}"
    ),
    "in_fold": "In {place}: {notice}",
    "in_folds": "In {place} (and likewise in {n_more} more): {notice}",
    "for_model": "For {model!r}: {notice}",
    "fold": "fold {number}",
    "fold_of_model": "fold {number} of {model}",
    "nothing_to_tune": "This {model} has no settings to tune, so it is cross-validated as it is.",
    "nothing_to_tune_unpenalised": (
        "This {model} has no settings to tune, so it is cross-validated as it is. Ridge has a penalty to search."
    ),
    # A model for each group
    "level_unseen_in_group": "No prediction for {count:counted row} with a level that the group never had in training.",
    "fits_failed": (
        "{n_failed:,} of {n_fits:counted fit} failed, and are listed in .failures. The first was {first!r}: {cause}"
    ),
    "in_groups": "In {n_groups:counted group} ({groups}): {notice}",
    "other_warnings": "And {n_others:counted other warning}, such as: {notice}",
    "no_model_for_group": "No model for {by} = {groups} ({count:counted row}), so no prediction.",
    # Explanations
    "infinite_values": "Column {column!r}: left out {count:counted row} with an infinite value.",
    "commonest_levels": "Column {column!r}: only the {n_shown} commonest of {n_levels:,} levels; see grid_resolution.",
    "rows_not_plotted": "The plot leaves out {count:counted row} with no known outcome or no prediction.",
    "unknown_outcome": "Left out {count:counted row} whose outcome is missing or a class never seen.",
    "classes_assumed": (
        "The model's classes are only numbered, so they are taken to be {levels}, in that order. If that is wrong, "
        "give the labels in order with classes= or --classes."
    ),
    "no_shap_values": "SHAP values are missing for {count:counted row} that the model cannot predict.",
    "rows_not_explained": "Left out {count:counted row} for which the model has no prediction.",
    "row_unlike_training": "The changed row is unlike any in training, so its prediction is a guess. {causes}",
    "row_out_of_range": "In training, {column} ran from {low} to {high}, and never reached {value}.",
    "row_has_new_level": "In training, {column} never had this level.",
    "row_has_new_missing": "In training, {column} was never missing.",
    "row_has_odd_pair": "In training, {column} = {value} hardly ever came with {other} = {other_value}.",
    # Checking a model on new rows
    "verdict_ok": translatable(
        "The model is ok: the new rows are like the training rows, and it does no worse than it should."
    ),
    "verdict_ok_unscored": translatable(
        "The model is ok as far as can be told without the outcome: the new rows are like the training rows."
    ),
    "verdict_drifted": translatable("The rows have drifted: {causes:clauses}."),
    "verdict_degraded": translatable("The model has degraded: {causes:clauses}."),
    "drift_constant": translatable("{column} now has a single value"),
    "drift_missing": translatable("{column} is missing in {now} of the rows, against {then} in training"),
    "drift_new_levels": translatable("{column} has a new level in {now} of the rows"),
    "drift_out_of_range": translatable("{column} is beyond its training range in {now} of the rows"),
    "drift_higher": translatable("{column} runs higher than in training"),
    "drift_lower": translatable("{column} runs lower than in training"),
    "drift_mix": translatable("{column} has another mix of values than in training"),
    "drift_unpredicted": translatable("{now} of the rows get no prediction"),
    "drift_predictions": translatable("the predicted {column} has moved from about {then} to {now}"),
    "drift_probabilities": translatable("the mean probability of {label} has moved from {then} to {now}"),
    "worse_score": translatable("its {metric} has gone from {then} to {now}"),
    "worse_than_baseline": translatable("its {metric} is {now}, where a constant prediction has {then}"),
    "worse_score_by": translatable("its {metric} has grown by {share}"),
    "worse_than_baseline_by": translatable("its {metric} is {share} above that of a constant prediction"),
    "biased": translatable("it expects {label} to average {predicted}, where the actual mean is {actual}"),
    "biased_probabilities": translatable("it expects {predicted} of the rows to be {label}, where {actual} are"),
    "biased_confidence": translatable("it expects to be right in {predicted} of the rows, and is in {actual}"),
    "poor_coverage": translatable("its {level} ranges hold only {now} of the outcomes"),
    "training_rows": translatable(
        "About {share} of these rows are ones that the model was fitted to, so they flatter it. Use rows that it has "
        "not seen."
    ),
    "training_rows_of": translatable(
        "About {share} of these rows are ones that {model!r} was fitted to, so every row that may be one was left out."
    ),
    "no_known_class": translatable("No value of {column!r} is a class that the model knows, so there are no scores."),
    "no_test_scores": translatable(
        "The model keeps no test scores, as one from analyze does. So only its ranges and the baseline tell a decline."
    ),
    "few_rows_checked": translatable(
        "The check rests on only {count:counted row}, so it would miss all but a large change."
    ),
    "no_summary": translatable(
        "The model keeps no summary of its training rows, like any from another library or in format 1. So drift "
        "cannot be checked, the baseline comes from these rows, and if the model learned from any of them, the "
        "scores flatter it."
    ),
    # Writing results
    "model_not_saved": (
        "The report and the scores are saved, but not the model, {model}, as a model file never holds code. To keep "
        "it, pickle the analysis's model."
    ),
    "report_not_saved": "The model and its scores are saved, but not the report. {cause}",
    "export_not_saved": "The model is saved, but not its export. {cause}",
    "column_renamed": "The table already has a column named like {wanted!r}, so the new one is {column!r}.",
    "no_prediction": "No prediction for {count:counted row}: this model cannot take missing values or unseen levels.",
    "formulas_escaped": (
        "Put an apostrophe before {cells} ({n_cells:counted cell}), which a spreadsheet would run as a formula. To "
        "have such text as it is, write .xlsx, .parquet or .jsonl."
    ),
}
