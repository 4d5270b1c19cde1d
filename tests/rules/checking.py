"""Check a rule as a user would: from what is printed."""


def meets(rule, row):
    return all(
        (c["low"] is None or c["low"] <= row[c["feature"]])
        and (c["high"] is None or row[c["feature"]] <= c["high"])
        for c in rule["conditions"]
    )


def precision_and_coverage(rules, rows, labels):
    verdicts = [
        [rule["label"] == label for rule in rules if meets(rule, row)]
        for row, label in zip(rows, labels, strict=True)
    ]
    return sum(map(sum, verdicts)) / sum(map(len, verdicts)), sum(map(any, verdicts)) / len(verdicts)
