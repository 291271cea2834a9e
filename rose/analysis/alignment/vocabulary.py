"""Words that can be read outright. Where a word is not here, the query's own labels or the numbers decide."""
# ruff: noqa: RUF001

import re
import unicodedata
from collections import defaultdict


def plain_letters(text: str) -> str:
    """In lower case, and without accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold())))


def _numbered(*languages: str) -> dict[str, int]:
    """Names, counted from 1, and those of their abbreviations that have one meaning."""
    meanings: dict[str, set[int]] = defaultdict(set)
    first: dict[str, int] = {}
    for language in languages:
        for number, name in enumerate(plain_letters(language).split(), 1):
            first.setdefault(name, number)
            for length in (3, 4):
                meanings[name[:length]].add(number)
                if language is languages[0]:
                    first[name[:length]] = number
    return {short: min(numbers) for short, numbers in meanings.items() if len(numbers) == 1} | first


MONTHS = _numbered(
    "january february march april may june july august september october november december",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "januari februari maret april maj juni juli agustus september oktober november desember",
    "styczeń luty marzec kwiecień maj czerwiec lipiec sierpień wrzesień październik listopad grudzień",
    "ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık",
    "январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
    "一月 二月 三月 四月 五月 六月 七月 八月 九月 十月 十一月 十二月",
)
WEEKDAYS = {
    name: number % 7
    for name, number in _numbered(
        "monday tuesday wednesday thursday friday saturday sunday",
        "lunes martes miércoles jueves viernes sábado domingo",
        "segunda terça quarta quinta sexta sábado domingo",
        "lundi mardi mercredi jeudi vendredi samedi dimanche",
        "montag dienstag mittwoch donnerstag freitag samstag sonntag",
        "lunedì martedì mercoledì giovedì venerdì sabato domenica",
        "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
        "poniedziałek wtorek środa czwartek piątek sobota niedziela",
        "понедельник вторник среда четверг пятница суббота воскресенье",
        "星期一 星期二 星期三 星期四 星期五 星期六 星期日",
        "周一 周二 周三 周四 周五 周六 周日",
        "月曜日 火曜日 水曜日 木曜日 金曜日 土曜日 日曜日",
        "월요일 화요일 수요일 목요일 금요일 토요일 일요일",
    ).items()
}


def _words(text: str) -> frozenset[str]:
    return frozenset(plain_letters(text).split())


TRUTHS = dict.fromkeys(
    _words("1 true t yes y sí sim oui ja tak evet да 是 はい 예 네 نعم verdadero vrai wahr vero ✓ ✔ ✅"), 1
) | dict.fromkeys(
    _words("0 false f no n não non nein nee nej nie hayır нет 否 いいえ 아니오 لا falso faux falsch ✗ ✘ ❌"), 0
)
NOTHING = _words("null none na nan unknown missing desconocido desconhecido inconnu unbekannt 未知 不明")
TOTALS = _words(
    "total totals subtotal all overall sum totale totaal totalt gesamt summe insgesamt todos todas tous toplam razem "
    "итого всего 合计 总计 小计 合計 総計 小計 總計 합계 총계"
)
