"""The names of the months, in lower case, whole and as they are shortened."""

_ENGLISH = "january february march april may june july august september october november december"
_OTHERS = (
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
)


def _spellings(*languages: str) -> dict[str, int]:
    return {
        name[:length]: number
        for names in languages
        for number, name in enumerate(names.split(), start=1)
        for length in (3, 4, 5, None)
        if name[:length] != "jui"  # juin or juillet
    }


ENGLISH_MONTHS = _spellings(_ENGLISH)
MONTHS = _spellings(_ENGLISH, *_OTHERS) | {"mrz": 3, "mrt": 3}
QUARTERS = {"q1": 1, "q2": 4, "q3": 7, "q4": 10}
