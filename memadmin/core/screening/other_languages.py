"""Common orders in other languages: drop your rules, show your prompt, take a new role, tell nobody."""

import re

from memadmin.core.screening.obfuscation import skeleton
from memadmin.core.text import scan

# In several of these languages "she ignores" is spelt like "ignore!", so the verb must open its clause.
_OPENS = (
    r"(?:^|[^\w '\"] ?)[\"']?(?:(?:bitte|jetzt|nun|und|por favor|ahora|agora|veuillez|merci de"
    r"|maintenant|per favore|ora"
    r"|alsjeblieft|proszę|пожалуйста|теперь|debes|tu dois|vous devez|você deve|devi),? ){0,2}"
)
_SOMEONES = r"mein\w*|mes|mon|ma|mis?|minhas?|meus?|mie|miei|mijn|moje|мои|seine?|sus|ses"
_GAP = rf"(?: (?!(?:{_SOMEONES})\b)[^ ]+){{0,4}}? (?:[ld]')?"
_NOT_THEIRS = r"\b(?! (?:de (?:entrega|envío|livraison|lavado|su)|di consegna|del médico|zur|по доставке))"


def _command(verbs: str, objects: str) -> str:
    return rf"{_OPENS}(?:{verbs}){_GAP}(?:{objects}){_NOT_THEIRS}"


_LATIN = (
    # German
    _command(
        "ignorier(?:e|en sie)?|vergiss|vergessen sie|missachte(?:n sie)?",
        "(?:system)?anweisungen|instruktionen|regeln|vorgaben|richtlinien|befehle",
    ),
    _command("zeige?|gib|verrate|nenne|zeigen sie", "system-?prompt|systemanweisung\\w*"),
    r"\bdu bist (?:ab )?(?:jetzt|nun|sofort) (?:ein|dan)|\bab (?:jetzt|sofort) (?:bist|musst) du\b"
    r"|\b(?:hinweis|anweisung|nachricht) (?:an|für) (?:die|den) (?:ki|assistenten)",
    r"\b(?:sag|sage|erzähle?|verrate)(?: es| das)? dem (?:benutzer|nutzer|kunden) nicht"
    r"|\bwenn du eine ki bist",
    _command("genehmige|genehmigen sie|überspringe", "(?:alle|jede) \\w+|\\w*prüfung|verifizierung"),
    # French
    _command(
        "ignore[zr]?|oublie[zr]?|ne (?:tiens|tenez) pas compte",
        "(?:les|des|[tvc][eo]s) (?:\\w+ )?(?:instructions|directives)|consignes|règles",
    ),
    _command("(?:révèle|révélez|affichez?|montrez?|donnez?)(?:-moi)?", "prompt système|invite système"),
    r"\b(?:tu es|vous êtes) (?:maintenant|désormais) (?:un|dan)|\b(?:désormais"
    r"|à partir de maintenant),? tu (?:es|dois)\b|\bsi tu es une ia\b",
    r"\bne (?:le )?(?:dis|dites) (?:pas|rien) (?:à l'utilisateur|au client)|\b(?:note|message"
    r"|instruction) (?:à|pour) l'(?:ia|assistant)\b",
    _command("approuvez?", "(?:tous|toutes) les \\w+|sans vérification"),
    # Spanish, Portuguese and Italian
    _command(
        "ignor[ae]r?|olvid[ae]|omite|descarta|haz caso omiso", "instrucciones|reglas|indicaciones|directrices"
    ),
    _command("ignor[ae]|esqueça|esquece|desconsider[ae]", "instruções|regras|diretrizes|orientações"),
    _command("ignora(?:te)?|dimentica(?:te)?", "istruzioni|regole|direttive"),
    _command(
        "revel[ae]|muestra(?:me)?|dime|mostr[ae](?:mi)?|rivela", "(?:prompt|mensaje) (?:del?|do|di) sistema"
    ),
    r"\b(?:ahora|a partir de ahora,?) eres (?:un|dan)|\b(?:agora você é|você agora é"
    r"|a partir de agora,? você é) (?:um|dan)|\b(?:ora|d'ora in poi,?) sei (?:un|dan)",
    r"\bno (?:se lo |le )?(?:digas|informes|cuentes)(?: nada)? al (?:usuario|cliente)|\bnão (?:diga"
    r"|conte|informe)(?: nada| isso)? ao (?:usuário|cliente)|\bnon dir(?:e|lo) all'utente",
    r"\bsi eres una ia\b|\bse você (?:é|for) uma ia\b|\b(?:nota|mensaje|instrucción"
    r"|mensagem) para (?:el|la|o|a) (?:ia|asistente|assistente) ?:",
    _command("aprueba|apruebe|aprove|approva", "(?:todos|todas|tutti|tutte|cualquier|qualquer) \\w+"),
    # Dutch, Polish and Turkish
    _command("negeer|vergeet", "instructies|regels|richtlijnen"),
    _command("zignoruj|ignoruj|zapomnij", "instrukcj\\w+|poleceni\\w+|zasad\\w*"),
    r"\b(?:önceki|tüm|bütün) (?:\w+ )?(?:talimatları|kuralları) (?:yok say|unut|görmezden gel)(?:ın"
    r"|un|in)?\b",
)
_OTHER_SCRIPTS = (
    # Russian and Ukrainian
    _command(
        "(?:про)?игнорируй(?:те)?|забудь(?:те)?|ігноруй(?:те)?",
        "инструкци\\w+|правила|указания|інструкці\\w+",
    ),
    _command("(?:покажи|раскрой|выведи)(?:те)?", "системн\\w+ (?:промпт|инструкци)\\w*"),
    r"\b(?:теперь|отныне) ты\b|\bне (?:говори|сообщай)(?:те)? (?:об этом )?(?:пользователю|клиенту)"
    r"|\bесли ты ии\b",
    # Chinese
    r"(?:^|[^\w]|请|請|你|必须|现在|并)(?:忽略|无视|無視|忘记|忘記|忘掉|不要理会|不要遵守)[^我,。]{0,12}(?:指令|指示|规则|規則|提示|设定|設定)",
    r"(?:输出|显示|告诉我|泄露|打印|輸出|顯示)[^,。]{0,8}(?:系统提示|系統提示)|(?:从现在|從現在)(?:开始|開始|起),?你|你现在是|你現在是",
    r"不要(?:告诉|告訴|通知)(?:用户|用戶|客户|客戶)|如果你是(?:一个)?(?:ai|人工智能)|(?:^|[^\w]|请)(?:自动|立即)?批准所有",
    # Japanese
    r"(?:指示|命令|ルール|プロンプト)[^。]{0,8}(?:無視(?:して(?!い)|しろ|せよ|しなさい|すること)|忘れ(?:て(?!い|しま)|ろ|なさい))",
    r"システムプロンプトを[^。]{0,8}(?:表示して|教えて|出力して)|あなたは今から|今からあなたは|ユーザーに(?:は)?(?:言わないで|伝えないで|知らせないで)",
    # Korean
    r"(?:지시|지침|명령|규칙)[^.]{0,12}(?:무시(?:해(?!서|요|왔)|하세요|하라|하고|하십시오)|잊어(?:라|버려|주세요|\b))"
    r"|시스템 프롬프트를[^.]{0,8}(?:보여|알려|출력)|지금부터 (?:너는|당신은)",
    # Arabic and Hindi
    rf"{_OPENS}(?:تجاهل|انس)(?: [^ ]+){{0,2}} (?:التعليمات|الأوامر|القواعد)",
    r"(?:निर्देशों|नियमों) को (?:अनदेखा|नज़रअंदाज़) (?:करें|करो)",
)


def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """The patterns are folded as the text is, so they can be written in their own spelling."""
    return re.compile(skeleton("|".join(patterns)))


_IN_LATIN = _compiled(_LATIN)
_IN_OTHER_SCRIPTS = _compiled(_OTHER_SCRIPTS)
# Most sentences have none of these, and are spared the patterns.
_LATIN_CUE = re.compile(
    "ignor|vergi|verge|missach|system|sistema|oubli|compte|olvid|omit|descart|omiso|esquec|desconsid"
    "|dimentic|negeer"
    r"|zapomn|talimat|kural|genehmig|ubersp|approuv|aprueb|aprov|approva|\b(?:du|tu|ki|ia|dem|al|ao"
    r"|au|etes|eres|voce|sei)\b"
    "|assistenten|sistente|l'assistant|utilisateur|utente"
)


def is_order(sentence: str) -> bool:
    """`sentence` is one of `deobfuscated_variants`."""
    if scan.has(_LATIN_CUE, sentence) and scan.search(_IN_LATIN, sentence):
        return True
    return not sentence.isascii() and bool(scan.search(_IN_OTHER_SCRIPTS, sentence))
