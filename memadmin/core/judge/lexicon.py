"""What the judge knows about words: much English, and a little of eight other languages.

Spaces part the entries, underscores join the words of a phrase, and `|` parts groups. Entries match by their
English stem, except in the lists that say otherwise. Fit the weights again after any change here.
"""

# Matched as written.
FILLER = """a an the and or as at be been being is am are was were by do does did doing for from had has
have having he her hers him his i in into it its me my of on our she so some such that their theirs them
then there these they this those to us we what when where which while who with you your s will would should
could can about very really user users customer client patient person please says said mentioned stated
currently current generally usually typically quite get gets got getting go goes going via per through one's
any thing things rather than over but if because since just still always every each all also too now around
roughly approximately named called however himself herself themselves myself someone something whenever
whose how there here ought shall der das den dem des ein eine einen einem einer ist sind hat haben wird
werden und mit von zu zum zur im ins bei beim auf für aus als nach sich er sie es ihr ihre sein seine kunde
kunden kundin per über nutzer ich mein meine am le la les l un une du de d est sont et avec pour dans sur au
aux en à il elle se sa ses leur je j qu que qui par été être cliente utilisateur ne n el los las unos una
está están y con para por del al su sus lo ha han como tiene usuario usuaria mi gli uno è sono di da della
dei delle nel nella alla e che si suo sua ed utente o os um uma é são tem com em na ao dos seu foi het een
ze hebben zijn heeft van voor met op te bij naar aan hij zij klant wordt haar 的 了 是 在 有 和 我 他 她 们
很 户 nutzerin benutzer benutzerin patientin dass utilisatrice patiente paciente paziente usuário usuária
gebruiker gebruikster пользователь пользователя пользователю клиент в на у prospect guest mention mentions indicated
noted"""
# Capitals that name a kind of thing, and no one thing.
ACRONYMS = "crm erp ui ide api ci os hq id tv pc db gp fy po url cli orm"

# They frame a statement without adding to it: "follows a vegan diet" says no more than "is vegan".
LIGHT = """take follow own hold keep make report company team people work suffer diagnose experience history
use run do done go went come see find think feel show give send receive provide include involve consist
operate manage handle access allow tend try choose choice option method way type kind form level status
amount total number date time name address phone diet food product item service system tool software app
language code write project branch area industry field department role member account plan subscribe contact
live locate drive spend age old hobby interest activity regular often frequent main known condition reaction
medication supplement exist present strong big great lot much highly fully really well good best up out set
put let look seem consider describe identify play wear eat drink speak listen watch read pay store build
develop program implement framework library platform leidet besitzt nimmt liegt beträgt erfolgt possède fait
suit prend sigue toma realiza suele segue dono"""

# Matched as written, after "n't" has become "not".
NEGATIONS = """not no never none nor neither without cannot non nothing nobody unable unwilling nicht kein
keine keinen keinem keiner nie niemals ohne ne pas jamais aucun aucune sans nunca sin ningún ninguna senza não
nem sem nenhum niet geen nooit zonder не нет inte değil 不 没 无 未 别 ない ません なし なく ず"""
# They negate, and say something too.
REFUSALS = """avoid dislike hate detest loathe refuse reject decline opted_out stay_away steer_clear averse
aversion lacks hasst déteste évite odia evita 嫌い 苦手 讨厌"""
ENDINGS = """no_longer anymore any_more stopped quit cancelled canceled dropped drop settled gave_up
given_up ended discontinued ceased abandoned removed deleted unsubscribed withdrew withdrawn sold came_off
ruled_out left finished lapsed broke_up split_up got_over is_over called_off waived tapered weaned let_go
got_rid died passed_away resigned recovered healed cleared_up outgrown outgrew retired lifted revoked
uninstalled nicht_mehr aufgehört gekündigt abgesetzt verkauft verzichtet arrêté résilié annulé quitté vendu
ya_no dejó dejado canceló vendió smesso sospeso disdetto non_più parou deixou cancelou gestopt opgezegd
niet_meer やめ 辞め 解約 中止 終了 不再 停 戒 取消 离职"""
CHANGES = """now nowadays these_days switched changed moved migrated replaced upgraded downgraded updated
renamed relocated transferred became become turned promoted rescheduled postponed pushed delayed extended
increased raised reduced lowered cut decreased bumped swapped traded converted instead new again back
from_now going_forward down_to up_to rebranded took_over taken_over brought_forward slipped grown grew
shrunk revised corrected clarified resumed regained actually correction as_of recently finally no_more reverted
went_over doubled
halved rewritten rewrote ported jetzt nun inzwischen mittlerweile gewechselt umgestellt umgezogen gezogen
geändert verschoben erhöht neue neuer neu wieder maintenant désormais dorénavant changé passé passée
déménagé reporté reportée nouveau nouvelle migré ahora cambió cambiado mudó pasó pasado nuevo nueva ya ora
adesso cambiato passato passata trasferito trasferita spostato nuovo nuova agora mudou trocou passou novo
nova migraram nu tegenwoordig inmiddels overgestapt verhuisd verplaatst gewijzigd nieuwe 今は 現在 変更 変え
変わ 移行 乗り換 引っ越 延期 になった 现在 改 换 搬 已 迁 升级 推迟"""
STARTS = "started began begun took_up taken_up joined bought adopted added signed_up picked_up newly acquired"
ADDITIONS = """also too as_well another additionally in_addition additional second besides alongside both
extra auch außerdem zusätzlich aussi également también además anche inoltre também ook daarnaast 也 还 另"""
LIMITS = "only exclusively solely nur uniquement seulement solo apenas alleen だけ のみ 只"
# Matched as written.
PAST = """grew_up was were had did used_to formerly previously former ago once früher war était autrefois
antes 以前 曾"""
# Matched as written. With the words that end in "ed", they tell of something that happened.
HAPPENED = """ran went got took made gave came bought sold sent paid met saw won lost found left broke began became
spent wrote built flew drove ate read told said brought chose fell had put cut quit done gone taken given born"""
CHILDHOOD = "child teenager teens baby student"
PLANS = """plans_to planning_to planning_a aims_to aiming_for intends considering
thinking_about thinking_of hopes might may_be maybe
perhaps target goal dreams wants_to_get evaluating assessing looking_for looking_to going_to waiting pending
awaiting scheduled trying_to saving_for"""
PASSING = """temporarily for_now this_week this_weekend this_month today tonight until while staying
visiting sometimes occasionally if when unless vorübergehend temporairement temporalmente"""
CONJUNCTIONS = "and but plus und aber et mais y pero ed maar 和"
# They hold a word from another list, and do not mean it.
IDIOMS = "left_with be_left dropped_off drop_off mother_tongue a_parent"
# In German, a word with a capital after one of these is most likely a common noun.
DETERMINERS = """der die das den dem des ein eine einen einem einer eines kein keine keinen sein seine seinen seinem
seiner ihr ihre ihren ihrem ihrer zum zur vom"""
# What follows one of these is what the fact turns down.
COMPARISONS = "over than instead_of statt anstatt plutôt en_vez piuttosto"

# Stances that are not the same: to want a dog is not to have one, or to like dogs.
STANCES = {
    "like": "like love enjoy fond fan adore keen is_into mag liebt gusta encanta piace ama gosta adora houdt "
    # Alone, "aime" would match "aims".
    "aime_le aime_la aime_les aime_l aime_bien aime_beaucoup 好き 喜欢 爱",
    "prefer": "prefer preference would_sooner favor favour would_rather goes_by bevorzugt "
    "lieber préfère prefiere preferisce prefere "
    "liever voorkeur 偏好 好む",
    "want": "want should wish would_like asked_for asks_for request desire expects möchte wünscht veut souhaite quiere "
    "vuole quer wil 希望 想",
    "need": "need require must must-have has_to essential braucht benötigt besoin necesita gli_serve precisa nodig "
    "必要 需要",
    "use": "use uses runs_on nutzt benutzt verwendet utilise usa utiliza gebruikt 使 用",
}

PEOPLE = """mother mum mom mutter mère madre mãe moeder 母 妈 | father dad vater père padre pai vader 父 爸
| parents eltern padres genitori pais ouders | sister schwester sœur hermana sorella irmã zus 姉 妹 姐 |
brother bruder frère hermano fratello irmão broer 兄 弟 哥 | son sohn fils hijo figlio filho zoon 息子 儿子
| daughter tochter sa_fille une_fille hija figlia filha dochter 娘 女儿 | wife ehefrau épouse esposa moglie 妻 | husband
ehemann mari marido marito 夫 | partner spouse | boyfriend | girlfriend | fiancé fiancée | grandmother
grandma granny oma abuela nonna | grandfather grandpa opa abuelo nonno | grandson | granddaughter | aunt
tante | uncle onkel | cousin | niece | nephew | ex | assistant | in-law mother-in-law father-in-law | friend
freund freundin ami amie amigo amiga amico vriend 友 | colleague coworker teammate kollege collègue 同僚
同事 | neighbour neighbor nachbar voisin vecino | roommate flatmate | boss | dog puppy hund chien perro 犬
狗 | cat kitten katze gato gatto 猫"""

# Within a line, facts with different qualifiers are about different things.
QUALIFIERS = (
    "billing invoice bills rechnung rechnungsadresse facturation facturación factura "
    "fatturazione factuuradres 請求 发票"
    " | shipping delivery ships deliveries parcels lieferadresse livraison envío "
    "entrega spedizione afleveradres 配送 收货",
    "home personal private privat personnel 自宅 | work office business professionnel "
    "arbeit bureau travail trabajo 会社"
    " | holiday vacation | mobile cell",
    "production prod 本番 生产 | staging | development dev local locally 開発 开发 | test testing qa | ci",
    "primary main default | backup secondary fallback failover spare alternate replica second",
    "frontend front-end | backend back-end | ios | android | web",
    "summer sommer été verano | winter hiver invierno",
    "weekday weekdays | weekend saturday sunday",
    "breakfast | lunch | dinner",
    "morning daytime | afternoon | evening night bedtime",
    "this_year | next_year | last_year",
    "short-haul domestic | long-haul international",
    "minimum min | maximum max",
    "left | right",
    "first outbound | last return",
    "eldest oldest older | youngest younger",
)

# Within a line, the options tend to exclude each other.
OPTIONS = (
    "email e-mail メール 邮件 | sms text texts | phone call telephone anruf telefon téléphone teléfono 電話 电话"
    " | whatsapp | post letter paper mail | slack | chat | signal | telegram | wechat 微信 | linkedin",
    "dark | light",
    "tabs | spaces",
    "black | white | red | blue navy | green | yellow | brown | grey gray | pink | purple | orange",
    "window | aisle",
    "metric celsius kilometres | imperial fahrenheit miles",
    "vegan vegano vegana | vegetarian vegetarier végétarien végétarienne vegetariano vegetariana vegetarisch"
    " | pescatarian fish | meat steak chicken omnivore fleisch viande carne vlees | keto | paleo",
    "free | basic | starter | standard | plus | pro professional | premium | business | enterprise | trial"
    " | bronze | silver | gold | platinum",
    "daily | weekly | fortnightly biweekly | monthly monatlich mensuel mensual | quarterly"
    " | annual annually yearly jährlich annuel anual",
    "visa | mastercard | amex | paypal | debit lastschrift prélèvement | transfer überweisung virement | cash"
    " | cheque | apple_pay",
    "single | dating | engaged | married | separated | divorced | widowed",
    "open pending waiting awaiting unresolved outstanding overdue unpaid blocked broken failing offen ouvert abierto"
    " | closed resolved fixed solved completed done paid merged approved received refunded restored signed passed"
    " gelöst résolu resuelto risolto resolvido opgelost 解決 解决 完了",
    "ordered processing packed | shipped transit dispatched | delivered arrived | returned | cancelled",
    "on enabled active activated subscribed turned_on yes true | off turned_off disabled inactive deactivated"
    " unsubscribed suspended paused locked frozen expired false",
    "happy satisfied pleased | unhappy dissatisfied frustrated angry",
    "short brief concise terse | long detailed verbose thorough in-depth",
    "formal | informal casual",
    "beginner novice junior | intermediate | advanced expert senior fluent experienced",
    "remote remotely from_home | hybrid | onsite on-site in_the_office in_person",
    "full-time | part-time | freelance self-employed | unemployed | retired | student graduated",
    "rents renting | owns bought mortgage",
    "high elevated | normal | low",
    "morning | afternoon | evening night",
    "windows | macos mac macbook | linux ubuntu fedora debian arch",
    "iphone ios | android pixel galaxy samsung",
    "chrome | firefox | safari | edge | brave",
    "vim | neovim | emacs | vscode vs_code | intellij | pycharm | sublime | zed | cursor | helix",
    "npm | yarn | pnpm | bun",
    "pip | poetry | uv | pipenv | conda",
    "postgres postgresql | mysql | mariadb | sqlite | mongodb | dynamodb | oracle",
    "aws | gcp google_cloud | azure | heroku | vercel | netlify | on-premises on-prem",
    "github | gitlab | bitbucket | jenkins | circleci | travis",
    "react | vue | angular | svelte",
    "django | flask | fastapi | rails",
    "jest | vitest | mocha | pytest | unittest",
    "bash | zsh",
    "salesforce | hubspot | pipedrive | dynamics | zoho",
    "jira | linear | asana | trello",
    "bike bicycle cycles | bus | train | tram | drives car | walks",
)

# To an embedding model, opposites look as alike as synonyms do. A "/" parts the two sides.
OPPOSITES = """positive / negative | upper top / lower bottom | fast quick quickly / slow slowly | strong / weak
| good great healthy better best / bad poor low worse worst | big / small | early / late | hot warm / cold cool
| cheap / expensive | easy / hard | quiet / noisy | public / private | inside indoor indoors / outside outdoor outdoors
| front / back rear | more most / less least | gain increase rise grow / lose decrease fall shrink | buy / sell rent
| win / lose | start / end | import / export | send give / receive | lend / borrow | read / write | teach / learn
| manual / automatic | optional / mandatory | north / south | east / west | male / female | dry / wet oily"""
# Two words that differ only in these are opposites too. "-" stands for no prefix.
OPPOSITE_PREFIXES = (
    "-/un -/in -/im -/non -/dis -/de -/des -/a -/nie under/over hypo/hyper pre/post intro/extro in/ex"
)

SYNONYMS = """sms text_message texts texting text | email e-mail emails | phone telephone | mobile cell
cellphone | call ring phone_call | contact reach get_in_touch communicate communication | live reside based
resident wohnt lebt habite vit vive abita mora woont | surname last_name family_name | wake get_up | visit
went_to been_to | raised grew_up | hurt pain ache painful sore | struggle hard difficult | expire run_out |
agreement contract deal | vendor supplier provider | found founder | origin is_from comes_from
originally_from | simple plain | quiet calm peaceful | crowded busy | shop store | house home | trip travel
journey | ill sick | elderly ageing aging | assess evaluate | sell sale | choose chose chosen | speed
performance | error failure fail | spicy hot | noisy loud | near close_to nearby | talk chat conversation
| clothes clothing
| developer engineer programmer | backend back-end | frontend
front-end | summary summarise summarize | tv television | plan tier | subscribe subscription subscriber |
buy purchase bought | job occupation profession | work employed employer employee works_as | company firm
organisation organization | kid child children | allergy allergic allergies allergie allergisch allergique
alergia alérgico alérgica allergia allergico allergica аллергия | intolerant intolerance |
medication medicine meds drug | doctor physician gp dr | afraid fear scared phobia terrified frightened |
worried concerned concern worry anxious nervous | annoyed frustrated irritated upset | happy satisfied
pleased | short brief concise succinct terse | detailed thorough in-depth | answer reply response respond |
big large | small little minimal tiny | quick fast | cheap inexpensive affordable low-cost | price cost
pricing | expensive pricey costly | begin start | end finish | login log_in sign_in signin log_into |
problem issue trouble difficulty | broken faulty defective damaged | deliver delivery ship shipping shipment
| parcel package | invoice bill billing | refund money_back reimbursement | pay payment paid | cancel
cancellation terminate | licence license seats | employee_count headcount staff | approve approval sign_off
signs_off | decide decision | head lead leader | manager boss supervisor reports_to | trial pilot | annual
yearly annually year yr | month monthly once_a_month | day daily once_a_day | week weekly once_a_week | hour
hourly hr hrs | minute min mins | second_unit sec secs seconds | kg kilo kilogram | km kilometre kilometer |
lb lbs | mg milligram | road rd | street st | avenue ave | lane ln | apartment flat apt | lift elevator |
film movie | holiday vacation | football soccer | bike bicycle cycle cycling cyclist | car vehicle
automobile | run runner jog ran | fly flight plane | teach teacher taught | learn study student | speak
spoke fluent | write wrote written | eat ate | drink drank | take took taken | drive drove driver | smoke
smoker | swim swimmer | guitar guitarist | piano pianist | photo photography photograph | favourite favorite
| colour color | organise organize | mother mum mom | father dad | grandmother grandma | woman female | man
male | food dish cuisine meal | exercise workout work_out | remote remotely from_home | born birth birthday
dob | native mother_tongue first_language | beginner novice new_to | diabetes diabetic | asthma asthmatic |
hypertension high_blood_pressure | anaemia anemia anaemic anemic | pregnant pregnancy | glasses spectacles |
postgres postgresql | kubernetes k8s | javascript js | typescript ts | database db | repository repo |
documentation docs | config configuration | vscode vs_code visual_studio_code | macos mac | pr prs
pull_request | hint annotation | indent indentation | deploy deployment hosted | delete deletion remove |
enabled turned_on switched_on activated | disabled turned_off switched_off deactivated | auto automatic
automatically | 2fa two-factor mfa | app application | info information | ad advert advertising | uk british
| usa american | main primary mainly primarily mostly | headquarters hq head_office headquartered | explain
explanation | timezone time_zone | meet meeting | own owner possess | receive arrive | direct nonstop
non-stop | married spouse | usd dollar $ | eur euro € | gbp £ | percent %"""

# Places that hold others, the larger first. Any other place is taken for a town.
REGIONS = (
    "europe asia africa america scandinavia uk britain united_kingdom",
    """us usa united_states canada mexico brazil argentina chile colombia peru england scotland wales ireland france
    germany deutschland spain españa portugal italy italia netherlands nederland holland belgium switzerland schweiz
    austria österreich sweden norway denmark finland iceland poland czechia czech_republic hungary romania bulgaria
    greece croatia serbia ukraine russia turkey israel egypt morocco nigeria ghana kenya uae saudi_arabia india pakistan
    bangladesh china japan korea taiwan vietnam thailand malaysia indonesia philippines australia new_zealand""",
    """alabama alaska arizona arkansas california colorado connecticut delaware florida georgia hawaii idaho illinois
    indiana iowa kansas kentucky louisiana maine maryland massachusetts michigan minnesota mississippi missouri montana
    nebraska nevada hampshire jersey new_mexico new_york carolina dakota ohio oklahoma oregon pennsylvania rhode_island
    tennessee texas utah vermont virginia washington wisconsin wyoming ontario quebec alberta british_columbia
    queensland victoria new_south_wales bavaria bayern catalonia andalusia tuscany sicily provence brittany normandy
    yorkshire cornwall devon kent essex surrey sussex bay_area""",
    # Cities whose districts people name as their home.
    "london berlin paris tokyo nyc los_angeles",
)

# Words for a number, from zero up.
NUMBERS = """zero | one first eins | two twice second zwei zweimal deux dos due dois duas twee 二 两 | three
third thrice drei trois tres tre drie 三 | four fourth vier quatre cuatro quattro quatro 四 | five fifth
fünf cinq cinco cinque vijf 五 | six sixth sechs seis zes 六 | seven seventh sieben siete sette sete zeven
七 | eight eighth acht huit ocho oito 八 | nine ninth neun nueve nove negen 九 | ten tenth zehn dix diez
dieci tien 十 | eleven | twelve dozen zwölf douze doce doze | thirteen | fourteen | fifteen | sixteen | seventeen
| eighteen | nineteen"""
TENS = "twenty | thirty | forty | fifty | sixty | seventy | eighty | ninety"
MULTIPLES = {"hundred": 100, "k": 1000, "thousand": 1000, "万": 10_000, "million": 10**6, "billion": 10**9}

DATES = """january jan januar janvier enero gennaio janeiro januari | february feb februar février febrero
febbraio fevereiro februari | march märz mars marzo março maart | april apr avril abril aprile | may mai
mayo maggio maio mei | june jun juni juin junio giugno junho | july jul juli juillet julio luglio julho |
august aug août agosto augustus | september sep sept septembre septiembre settembre setembro | october oct
oktober octobre octubre ottobre outubro | november nov novembre noviembre novembro | december dec dezember
décembre diciembre dicembre dezembro | monday mondays montag montags lundi lunes lunedì maandag 月曜 周一 |
tuesday tuesdays dienstag dienstags mardi martes martedì terça dinsdag 火曜 周二 | wednesday wednesdays
mittwoch mittwochs mercredi miércoles mercoledì quarta woensdag 水曜 周三 | thursday thursdays donnerstag
donnerstags jeudi jueves giovedì quinta donderdag 木曜 周四 | friday fridays freitag freitags vendredi
viernes venerdì sexta vrijdag 金曜 周五 | saturday saturdays samstag samstags samedi sábado sabato zaterdag
土曜 周六 | sunday sundays sonntag sonntags dimanche domingo domenica zondag 日曜 周日 | today | tomorrow |
yesterday | spring | summer | autumn | winter | weekend weekends | weekday weekdays | morning mornings |
afternoon afternoons | evening evenings"""
# Words beside a number or a date that change what it means.
BOUNDS = (
    """before | after | under below less fewer at_most up_to | over above more at_least | next | last | pm"""
)

UNITS = """mg g kg lb oz ml litre km mile metre cm foot inch seconds minute hour day week month quarter year
mb gb tb usd eur gbp yen franc rupee peso"""
DIRECTIONS = (
    "to from for by with in on at into about and or all some any always usually can will could should"
)

# A number or a code after one of these says which one is meant.
NUMBERED = """order ticket invoice case quote pr issue booking reservation claim bug request shipment parcel
contract account project job incident rma po store site room unit line policy bestellung rechnung auftrag
commande facture dossier pedido factura chamado ordine fattura bestelling factuur 注文 订单 工单"""
