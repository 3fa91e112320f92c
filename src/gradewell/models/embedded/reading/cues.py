"""Phrases that show what a sentence does. Each is one signal for the model, and decides nothing."""

import re

from gradewell.records.scripts import HANGUL


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


REFUSAL = _any(
    r"\b(?:i|we)(?:'m| am| are)? ?(?:do not|don't|can ?not|can't|could ?n[o']t|won't|unable to"
    r"|(?:was ?)?n[o']t able to) (?:know|say|tell|answer|help|assist|find|locate|confirm|verify"
    r"|determine|calculate|provide|share|give|see|have)",
    r"\b(?:no idea|not sure|(?:no|not enough|insufficient) (?:\w+ )?(?:information|data|mention))",
    r"\b(?:handbook|documents?|context|passages?|sources?|text|excerpts?|information|provided)"
    r" do(?:es)? ?n[o']t (?:\w+ )?(?:say|mention|specify|state|contain|include|provide)",
    r"\b(?:not (?:\w+ly )?(?:mentioned|specified|stated|provided|found)|(?:not |im)possible to"
    r"|cannot be (?:determined|calculated|answered))",
    r"모르겠|모릅니다|몰라요|알 수[가는]? 없|알지 못|(?:답변|말씀|안내|확인|계산|판단|알려|도와)"
    rf"[{HANGUL} ]{{0,8}}(?:수[가는]? 없|어렵|못[ 하합했]|되지 않)|찾을 수 없|찾지 못"
    r"|(?:정보|내용)[이가은는] 없|(?:나와|언급되어|명시되어|포함되어|가지고) 있지 않",
    r"不知道|不清楚|不了解|(?:无法|不能|没法)(?:为您|直接|准确)?(?:回答|确认|确定|告知|计算|判断"
    r"|提供|给出)|我(?:无法|不能)|(?:没有?|未)(?:找到|提[到及供]|相关|包含)|找不到",
)
HEDGE = _any(
    r"\b(?:maybe|perhaps|possibly|(?:could|might) (?:also )?be|either|one of these|guess)\b",
    r"\b(?:probably|likely)\b",
    r"아마|추정|겁니다|大概|[일할] ?수도|중 ?하나|아니면|可能是|也许|或许|说不定|要么|也可能",
)
ALTERNATIVE = _any(r"\bor\b|또는|혹은|[이거]나 |或|还是")
NEGATION = _any(
    r"(?:\b(?:not|no|never|none|cannot|prohibited|rather than|instead of)|n't)\b"
    r"(?! (?:more|less|later|longer) than| exceed| only)",
    rf"않(?!은)|없(?!이)|못[ 하합해한]|아[니닙닌님](?!면)|불가|금지"
    rf"|(?<![{HANGUL}])안(?: |[되됩돼])",
    r"[不没无勿](?![得能]?(?:超过|少于|低于)|[仅但过同断论错])|[并尚从]未|并非|而非|禁止|严禁",
)
CONCLUSION = _any(
    r"^(?:so|thus|hence)\b|\b(?:therefore|in (?:summary|conclusion|short)|answer|bottom line)\b",
    r"따라서|그러므로|결론|정답|요약하|因此|所以|综上|答案|结论",
)
CORRECTION = _any(
    r"\b(?:actually|correction|in (?:fact|reality)|i meant|on second thought|wait"
    r"|scratch that|i was wrong)\b",
    r"사실은|실제로는|정정|다시 (?:보니|확인)|其实|实际上|更正|说错",
)
CONTRAST = _any(r"\b(?:but|however|though|that said|instead)\b|하지만|그러나|그런데|但|不过|然而")
FORMER = _any(
    r"\b(?:previous(?:ly)?|former(?:ly)?|used to|old|no longer|(?:up|down) from|compared)\b",
    r"기존|이전에|종전|예전|과거|원래|原来|原先|此前|以前|过去|旧",
)
_YES = _any(
    r"^(?:yes|yeah|yep|sure|correct|true)(?:\W*$|[,.!:;]| -)",
    r"^(?:네|예|맞습니다|맞아요|그렇습니다|가능(?:합니다|해요)?|됩니다|있습니다)(?:$|[,.! ])",
    r"^(?:[是对有会]的?|可以的?|能|行|要|需要的?|允许|支持|当然|没错)(?:$|[,。!.;])",
)
_NO = _any(
    r"^(?:(?:unfortunately|sorry),? )?(?:no|nope|false)(?:\W*$|[,.!:;]| -)",
    r"^(?:아니[요오]?|아뇨|아닙니다|안 ?(?:됩니다|돼요)|불가능?(?:합니다|해요)?|없습니다)"
    r"(?:$|[,.! ])",
    r"^(?:不\w{0,2}|否|没有)(?:$|[,。!.;])",
)


def yes_or_no(sentence: str) -> int:
    """1 if the sentence opens with a yes, -1 with a no, and otherwise 0."""
    return bool(_YES.match(sentence)) - bool(_NO.match(sentence))
