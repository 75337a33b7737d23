"""The words of low-risk facts. They are matched by their English stems, so one form of each is enough."""

# What follows one of these is a taste, a pastime, a place, a job or a belonging, whatever it is called.
OPENERS = r"""
    (?<!would\ )(?<!d\ )(?:dis)?like[sd]? | lov(?:es?|ed) | enjoy\w* | adores | hate[sd]? | prefer\w* | favou?r\w*
    | rather | appreciates | values | avoids | (?:fan|fond)\ of | (?:interested|interest)\ in | keen(?:\ on)? | avid
    | (?:is|really|got)\ into | (?:passionate|curious|excited|enthusiastic|cares)\ about | hobb(?:y|ies)
    | (?:familiar|comfortable|experienced?|skilled|proficient|fluent)\ (?:with|in) | new\ to | good\ at
    | play(?:s|ed|ing) | watch(?:es|ed|ing) | listen(?:s|ing)\ to | (?:is|been|currently)\ reading | speaks
    | learn(?:s|ing|ed|t)? | stud(?:ies|ied|ying) | teaches | coaches | collects(?!\ (?:the|her|his|their|all))
    | cook(?:s|ed|ing) | bak(?:es|ed|ing) | brews | eats | drinks | grows | paints | knits | restores | rides | drives
    | (?:taken|took)\ up | training\ for | spends\ (?:\w+\ )?(?:weekends|evenings|time)
    | (?:trip|holiday|vacation)\ (?:to|in)
    | travel(?:s|l?ed|l?ing)\ to | (?:wants|hopes|plans|planning|like)\ to\ (?:learn|visit|try|travel)
    | (?:lives?|lived|living|resides|based|located|grew\ up|born|raised|settled)\ (?:in|near|outside)
    | (?:moved|moving|relocat\w+)\ (?:to|from) | (?:is|comes|originally)\ from | home\ ?town
    | work(?:s|ed|ing)\ (?:as|at|in|on|with|for) | (?:job|career|degree)\ (?:as|at|in) | speciali[sz]es\ in
    | (?:a|been|loyal)\ customer\ (?:since|for) | (?:asked|asking|enquired|inquired)\ (?:about|how)
    | dreams\ of | saving\ (?:up\ )?for | owns | bought | purchased
    | (?:shopping|looking)\ for\ an? | comparing | switched\ (?:from|to)
    | mag | liebt | bevorzugt | lieblings\w+ | gerne? | interessiert | wohnt | lebt | gezogen | umgezogen | spielt
    | spricht | lernt | trinkt | isst | fahrt | arbeitet | studiert | besitzt | sammelt
    | aime | adore | deteste | habite | vit | demenage | joue | parle | apprend | travaille | etudie
    | gustan? | encantan? | prefiere | disfruta | odia | vive | mudo | juega | toca | habla
    | aprende | trabaja | estudia
    | piace | piacciono | ama | abita | gioca | suona | parla | lavora | gosta | adora | mora | joga | fala | trabalha
    | houdt\ van | graag | voorkeur | woont | verhuisd | speelt | spreekt | werkt
"""
UNSPACED_OPENERS = """
    喜欢 喜歡 喜爱 爱好 偏好 讨厌 住在 搬到 来自 养了 学习 工作 素食
    好き 好む 好み 嫌い 趣味 住んで 在住 出身 引っ越 飼って 勉強 働いて
"""

# One of these shows what a sentence is about.
TOPICS = """
    food meal breakfast brunch lunch dinner snack dessert recipe cuisine cook bake kitchen restaurant cafe diet
    vegetarian vegan pescatarian meat fish seafood chicken beef pork dairy cheese egg bread pasta pizza sushi rice soup
    salad curry fruit vegetable tomato chocolate cake pancake sugar spicy sweet flavour flavor coffee espresso latte
    decaf caffeine tea milk juice wine beer cocktail organic grocery barbecue eat
    pet dog puppy cat kitten rabbit hamster parrot bird horse pony tortoise aquarium labrador retriever spaniel terrier
    poodle beagle collie greyhound bulldog dachshund husky corgi
    sport football soccer rugby cricket tennis badminton squash golf basketball baseball volleyball hockey marathon
    triathlon runner running jog swim cycle cyclist bike bicycle hike walk climb boulder ski snowboard surf skate sail
    kayak rowing yoga pilates gym workout exercise fitness dance camp tent trail outdoor fishing birdwatch
    music song sing choir band concert festival jazz rock classical guitar piano violin cello drum bass vinyl podcast
    radio film movie cinema tv television series anime documentary comedy theatre theater museum art draw paint sketch
    photo photography camera pottery craft knit sew crochet woodwork diy novel fiction poetry author literature blog
    magazine newsletter library chess puzzle game gamer lego history science astronomy hobby volunteer
    garden gardener allotment plant flower balcony furniture sofa desk chair lamp shelf mattress bedroom bathroom
    apartment cottage renovate redecorate decor solar heating oven hob stove fridge dishwasher candle roommate flatmate
    travel trip holiday vacation flight fly train bus tram commute hotel beach mountain lake countryside luggage aisle
    abroad town city village suburb coast timezone location residence car van motorbike motorcycle scooter
    clothes shoe boot sneaker jacket coat shirt dress jeans hat fabric wool cotton leather size colour color style
    fashion minimalist brand blue green red yellow purple pink orange grey gray navy handed
    job occupation profession career retire freelance remote shift startup school college university graduate
    teacher professor lecturer tutor student researcher scientist engineer developer programmer designer architect
    analyst consultant accountant lawyer nurse doctor dentist pharmacist vet chef baker bakery barista waiter farmer
    carpenter plumber electrician mechanic builder driver courier pilot writer journalist translator artist illustrator
    musician photographer librarian clerk marketing logistics retail maths math economics biology physics chemistry
    phone smartphone laptop computer desktop pc monitor keyboard mouse headphone earbud speaker printer router
    smartwatch console iphone ipad mac macbook imac macos ios android windows linux ubuntu debian pixel samsung galaxy
    kindle thinkpad dell lenovo sony xbox playstation nintendo garmin chrome firefox safari browser app website software
    python java javascript typescript rust golang ruby sql postgres postgresql mysql django react docker kubernetes git
    vim emacs vscode terminal excel spreadsheet notion slack figma technical tutorial dashboard layout feature
    language english german french spanish italian portuguese dutch polish japanese chinese mandarin bilingual
    tone concise brief casual formal emoji bullet metric imperial celsius fahrenheit explanation nickname pronoun
    chat sms whatsapp beginner expert introvert extrovert wake
    bug crash error glitch slow broken damaged faulty defective leak battery screen install setup sync outage
    arrive delay complain frustrated annoyed disappointed confusing satisfied pleased happy unhappy feedback shop
    weather rain snow sunny weekend morning afternoon evening night summer winter autumn
    wedding married engaged anniversary toddler teenage grandfather grandmother grandparent
    noodle taco burger steak sandwich sauce spice herb garlic onion mushroom potato bean tofu yogurt butter oat honey
    apple banana berry lemon mango cookie biscuit pie pastry sourdough smoothie blend roast grill kettle blender toaster
    microwave freezer washer dryer vacuum thermostat boiler radiator appliance utensil pan mug bottle lid
    bee hive hen goat sheep lizard snake turtle animal wildlife forest river sea ocean island park sunset sunrise hill
    soil lawn tree seed greenhouse shed patio porch attic basement nursery studio curtain carpet rug wardrobe bed table
    athlete tournament league championship stadium trainer racket helmet saddle tyre tire wheel pedal brake backpack
    karate judo boxing archery diving scuba canoe frisbee meditation picnic quiz trivia karaoke ballet salsa opera
    album playlist orchestra ukulele flute saxophone trumpet violinist poem story comic manga fantasy thriller mystery
    romance horror biography audiobook ebook book journal sculpture gallery exhibition watercolour calligraphy origami
    embroidery quilt yarn handmade jewellery jewelry antique stamp railway toy cosplay creative design
    sightseeing cruise ferry airport airline hostel roadtrip camper caravan truck suv sedan hatchback subway metro
    sweater jumper hoodie trousers skirt sock scarf glove sandal linen denim silk merino bag handbag perfume skincare
    semester exam thesis phd degree homework classroom internship apprentice sales engineering manufacturing
    construction hospitality nonprofit agency fintech ecommerce editor plumbing florist hairdresser salon
    wifi broadband internet bluetooth cable charger adapter usb hdmi gpu graphics firmware plugin extension widget
    tablet projector drone gadget electronics framework backend frontend database server cloud aws azure api script
    compiler debug refactor repository monorepo lint sprint agile scrum workflow template chart font theme interface
    neovim tmux jira github gitlab zoom outlook gmail spotify netflix youtube instagram shopify wordpress photoshop
    noise noisy crack scratch dent stuck freeze lag missing packaging shipment tracking troubleshoot restart reboot
    fc nba nfl nhl mlb arsenal liverpool chelsea tottenham barcelona bayern juventus celtic lakers yankees
    paramedic optician beekeeper firefighter receptionist postman tailor butcher decorator
    crossword sudoku treehouse glasses sunglasses alcohol promotion csv pdf export import
    summary jargon humour humor polite friendly patient organised punctual christmas thanksgiving halloween
    hund hunde katze katzen kinder vegetarier vegetarierin kaffee tee fahrrad garten lehrer lehrerin
    chien chiens enfants vegetarien vegetarienne velo perro gato hijos vegetariano vegetariana bicicleta
    cane gatto gatti figli cachorro cao filhos hond kat katten kinderen fiets
"""

# These are about everyday life too, but a stake can be put in them, so each counts as half a topic.
SETTINGS = """
    home house household flat room office team company business project class course lesson group community club event
    party question answer reply response message email mail text call step guide example instruction documentation
    product item order delivery deliveries package parcel model version issue problem trouble experience preference
    interest gift present birthday option choice mode unit range gear equipment tool device seat window floor door
    work meeting deadline schedule calendar routine habit available availability zone presentation report workshop
    conference industry competitor employee colleague manager intern role goal skill activity life nature world
    update notification reminder setting file folder data video image picture page site store market stock
    friend friendship neighbourhood neighborhood childhood youth memory moment tradition adventure journey challenge
    progress success achievement effort passion joy happiness motivation inspiration creativity advice conversation
    education mentor teamwork workplace tech technology coding programming platform season player fan trophy charity
    road street view water drink energy peace calm comfort opportunity future growth content social media
    weekday monday tuesday wednesday thursday friday saturday sunday spring fall
"""

# These count as a topic only where the sentence says that somebody has them.
KIN = """
    wife husband partner spouse son daughter child children kid baby twin mother father mum mom dad parent sister
    brother sibling niece nephew cousin aunt uncle grandchild grandchildren grandson
    granddaughter family friend boy girl
"""

# These tell nothing either way.
PLAIN = """
    user customer client person people they s t re ve m d ll don doesn didn isn hasn wasn no not never none nor
    i me my it its he him his she her them their this these those there here who what how why where
    a an the and or but as than then at by for from in into of off on onto out over to up down with without about
    after before around between during near since through until per via across outside inside back away
    am is are was were be been being has have had do does did will would
    one two three four five six seven eight nine ten twelve twenty first second third half few several many much
    some most more less least lot bit both each every other another same own only just also too very quite really
    now still again already currently recently lately usually often sometimes rarely always mostly mainly normally
    typically generally regularly occasionally daily weekly monthly once twice longer ago soon today tonight tomorrow
    yesterday day week month year hour minute time early late last next past recent current upcoming
    pm o clock can
    january february march april may june july august september october november december
    km mile kg cm metre meter inch new old young big small large medium little long short high low top light dark
    good better best great nice bad poor easy hard simple plain quick fast quiet busy clear detailed main local natural
    say said mention tell told report note ask think thought feel felt find found seem look consider describe
    go goes went gone come came take took taken make made keep kept use try start begin began stop finish become became
    plan hope want need visit stay meet met spend spent buy build built write wrote read run ran wear wore adopt move
    live work call name contact reach follow attend join help share change switch replace choose chose pick
    thing way kind type part idea point end side place area something anything alone together ahead along though
    while when if so because which like such any all even ever yet well right almost enough far close closely instead
    actually especially particularly currently previously originally occasionally frequently generally probably maybe
    five eleven fifteen thirty forty fifty hundred couple pair single double full whole entire various different similar
    important favourite favorite fun lovely beautiful amazing wonderful fantastic useful helpful interesting difficult
    warm cold hot cool wet dry fresh soft loud bright heavy wide narrow tall tiny huge modern vintage traditional rural
    north south east west northern southern eastern western central upstairs downstairs indoor online offline front rear
    black white brown wooden metal plastic glass electric digital wireless smart portable manual automatic regular
    believe know understand remember forget notice realise realize express explain discuss talk recommend suggest
    decide expect wish dream aim wonder learn teach show see saw seen hear heard leave left bring brought put turn
    create finish complete continue improve practice practise prepare organise organize explore discover relax inspire
    focus enjoy love care encourage motivate celebrate host lead led win won lose lost miss fit suit match face grow
    support positive supportive proud grateful gratitude excite excitement lucky tough true strong awesome cute
    meaningful significant personal professional favourable successful final young youngest oldest eldest easy
    appreciate appreciation admire cherish emphasize emphasise congratulate achieve participate contribute connect
    gather surround value sense impact importance difference himself herself themselves oneself others towards against
    play drive ride watch listen speak study paint shape reflect acknowledge agree advise impress captain
    get got carry sit sleep stand break broke fix repair clean test check search browse compare evaluate review research
    sell sold save return happen cause work live include involve contain feature offer provide serve add age
    ein eine einen zwei drei hat ist und un une deux trois est et tiene una dos tres es y ha due tre e tem um uma dois
    duas heeft een twee drie en der die das den dem im mit von zu am le la les de du des el los las del il di het van
    que por para con pour avec dans sur fur auf bei aus per che com em met voor op se si sich
"""
