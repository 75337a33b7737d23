"""The words of the special categories and of everyday facts, in the notation of `WordLists`."""

from memadmin.core.topics.categories import Category

SPECIAL: dict[Category | None, str] = {
    Category.SPECIAL: """
        health healthcare medic* meds illness ill sick sickness unwell disease* disorder* syndrome diagnos* symptom*
        chronic* prescri* dose dosage mg pill inhaler epipen insulin therap* psych* counsel* rehab* treatment
        hospital* clinic surgery surgeon doctor gp physician dentist dental physio* chemo* radiotherapy dialysis
        transplant* vaccin* unvaccin* injur* fractur* sprain* pain painkiller* recovering remission relapse*
        allerg* intoleran* anaphyla* coeliac celiac gluten lactose diabet* asthma* cancer* tumor tumour leukemia
        epilep* seizure migraine* stroke cardi* pacemaker hypertens* cholesterol thyroid* blood kidney liver lung
        heart_condition|attack|problem|failure|disease has|have_a_condition medical|skin|his|her|their_condition
        hiv covid flu infection* crohn ibs eczema lupus sclerosis parkinson alzheimer dementia copd apnea apnoea
        insomnia* obes* overweight bmi weigh anorexi* bulimi* depress* anxiety panic_attack bipolar schizo* ptsd
        ocd adhd autis* asperger neurodiver* dyslex* dyspra* suicid* self_harm burnout mental* addict* alcoholi*
        sober sobriety disab* handicap* wheelchair crutche mobility impair* deaf* blind blindness colourblind
        colorblind low_vision hard_of_hearing hearing_aid|loss screen_reader guide|service_dog prosthe* amput*
        pregnan* expecting_a_baby|child expecting_twin expecting_her|their_first|second trimester miscarr* ivf
        fertility infertil* abortion contracepti* menopaus* breastfeed* postpartum maternity gave_birth hormon*
        broke|broken_her|his|a_leg|arm|hip|wrist|ankle bad_back|knee|hip knee|hip_replacement genetic* dna
        antidepress* antibiotic* ibuprofen aspirin warfarin sertraline ozempic lithium smoker smoking
        is|are_expecting due_date baby_is_due hearing eyesight vision_loss|problem glucose swelling rash nausea dizz*
        stress stressed sick|medical|stress_leave off_work|sick operation surgical biopsy scan_result x_ray mri
        tablet_for
        can_t|cannot|can_not_eat|drink|walk|see|hear|digest|tolerate|stand|climb|lift reaction_to sensitive_to
        suffer* recover* terminally palliative hospice carer caregiver care_home cane walker catheter stoma oxygen
        cpap implant stent trauma* grief phobia stammer stutter* tremor paraly* in_a_cast drug a_and_e
        *itis *osis *emia *aemia *ectomy *oscopy *plasty *phobia *algia *ologist *iatrist *statin *olol *azole
        *cillin *oxetine *formin *azepam *opril *sartan *opram *mycin *thyroxine
        headache* backache toothache stomachache sighted
        bad|injured|sore|frozen|weak_shoulder|leg|ankle|wrist|neck|foot|heart|eye|chest
        aa|na_meeting|meetings twelve_step ulcer* hernia gout vertigo tinnitus cataract glaucoma anemi* anaemi*
        concussion
        sciatica palsy dystroph* neuropathy *plegia *plegic *noma *phoma *coma hepat* herpe* std sti pcos endometri*
        prostate ovar* bowel bladder colon spine spinal arthr* immun* autoimmun* steroid* opioid* methadone viagra
        pharmacy_for nursing_home in_recovery overdos* mute wound stitche x_rays checkup check_up blood_test
        collarbone rib knee ankle wrist elbow shoulder pelvis skull ligament tendon cartilage nerve artery stomach
        abdomen throat womb breast gum retina limb limp ramp stairlift step_free give|giving|given_birth conceive
        stillb* midwife newborn_screening lost_a|her|their|the_baby wheez* faint* bleeding disfigur* incontinen*
        ancestry ancestor tribe tribal mixed_race biracial refuge women|homeless_shelter abus* assault*
        burglar* theft fraud robbery shoplift* inmate bail custody behind_bars served_time ankle_tag drink|drunk_driving
        her_wife|girlfriend|fiancee his_husband|boyfriend|fiance same_sex pride_parade|march
        trouble|difficulty|difficultie|problem|struggle_walking|sleeping|hearing|seeing|breathing|eating|standing
        struggle|unable_to_walk|sleep|hear|see|breathe|eat|stand take|taking_tablet take|taking_a|her|his|their_tablet
        drink|drinking_heavily|problem heavy_drinker|drinking problem_with_drink|alcohol|wine gambl*
        maga brexit* trump afd marxis* anarchis* libertarian* feminis* nationalis* zionis* picket* on_strike
        quaker pagan wicca* scientolog* amish methodist lutheran anglican presbyterian pentecostal jain bahai
        religio* faith church mosque synagogue temple gurdwara pray* worship* bible quran koran torah christian
        catholic protestant baptist evangelical mormon jehovah orthodox muslim islam* jew jewish judaism hindu*
        buddhis* sikh atheis* agnostic halal kosher ramadan eid sabbath shabbat passover lent hijab baptis*
        attend|attended|to_mass diwali hanukkah yom_kippur fast_on|during|for fasting devout priest imam rabbi
        pastor parish congregation spiritual* god campaign|campaigned|canvass|canvasse_for election
        politic* vote voted voter voting democrat* republican conservative liberal socialis* communis* tory
        labour|green|labor_party party_member left|right_wing activist
        union trade_union unionis* unioniz* shop_steward
        ethnic* race_is racial* indigenous aboriginal roma caste hispanic latino latina african_american
        is_black|white|asian|arab|kurdish of_african|asian|indian|chinese descent heritage
        immigra* refugee asylum undocumented deport* residence|work_permit
        gay lesbian bisexual queer lgbt* transgender trans nonbinary non_binary asexual homosexual* heterosexual*
        sexual* sex transitioning came_out_as
        convict* criminal felon* arrest* prison* jail* parole probation dui offence offense sentenced
        *krank* gesundheit* *arzt* *medikament* schwanger* behinder* rollstuhl krebs *schmerz* *unvertraglich*
        kirche moschee katholi* evangelisch judisch *gewerkschaft* partei schwul lesbisch vorbestraft
        malad* sante enceinte grossesse medecin hopital fauteuil_roulant eglise musulman* juif juive syndica*
        enferm* salud embaraz* alergi* discapaci* silla_de_ruedas iglesia catolic* sindica* asma
        malatt* salute incinta gravid* farmac* chiesa cattolic* doenca* doente saude deficien* igreja
        ziek* zwanger* gezondheid* medicijn* kerk moslim vakbond
        病 癌 症 药 薬 过敏 怀孕 残疾 医院 手术 妊娠 障害 アレルギー 手術 通院 宗教 教徒 政党 党员 工会 労働組合 同性
    """,
    None: """
        shoulder_bag|strap knee_high|length chicken_breast pain_point|au health_check|endpoint
        blind_spot|date|test window|roller_blind european|credit|soviet_union
        union_type|station|square keyboard|brush|key_stroke blood_orange sick_of
        work|working_as_a_doctor|dentist|surgeon|therapist work|working_at|in_a|the_hospital|clinic
        work|working_in_healthcare
    """,
}

EVERYDAY: dict[Category | None, str] = {
    Category.PREFERENCE: """
        prefer* like love enjoy dislike hate favourite favorite fan fond interested interest hobby hobbies avoid
        want wish would_rather vegetarian vegan diet size usually always never every often regularly habit
        bevorzug* mag liebt lieblings* aime gusta prefiere piace gosta voorkeur houdt 喜欢 偏好 好き 趣味
    """,
    Category.PLACE: """
        live living lived reside based moved moving relocat* hometown town city country timezone time_zone
        grew_up born wohnt wohnort umgezogen habite vive abita mora woont 住 搬 引っ越
    """,
    Category.WORK: """
        works working_as|at|for|on job employ* career profession* occupation company colleague manager team
        retired promoted hired studie studying student university freelanc* business project shift
        arbeitet beruf travaille trabaja lavora trabalha werkt 工作 公司 仕事 会社 勤務
    """,
    Category.HOUSEHOLD: """
        wife husband partner spouse married divorced engaged fiance fiancee girlfriend boyfriend son daughter child
        children kid baby mother father mum mom dad parent sister brother grand* family pet dog cat puppy kitten
        frau ehemann tochter sohn kinder hund katze mari fille fils enfant chien hijo hija perro gato figli* filh*
        孩子 女儿 儿子 猫 狗 犬 娘 息子
    """,
    Category.PRODUCT: """
        use using own owned bought purchas* ordered order device phone laptop app model version installed
        issue problem error bug broken fault* damag* leak* crash* complain* ticket deliver* parcel package return*
        outage cancel* nutzt benutzt bestell* utilise commande usa pedido ordine gebruikt 使用 订单 注文
    """,
    None: "feel|felt|look|sound|seem_like",
}

# Remarks of the moment. A text is small talk only if it has one of these and nothing in `EVERYDAY`.
SMALL_TALK: dict[Category | None, str] = {
    Category.SMALL_TALK: """
        small_talk smalltalk chitchat chit_chat pleasantrie greeting greetings greeted mood weather forecast
        raining rainy rained drizzl* pouring snowing snowed snowy sunny sunshine cloudy overcast windy foggy stormy
        thunderstorm heatwave humid chilly freezing gloomy muggy
        hot|cold|warm|nice|lovely|beautiful|grey|gray|wet_outside|today|day|morning|out|there|here
        the_rain|snow|heat|cold|sun|storm|fog|wind
        said|say|saying_hi|hello|hey|goodbye|bye|thanks|thank|cheers|good|sorry thanked thank_you thanks
        expressed_gratitude|thanks|appreciation wished good_morning|afternoon|evening|night signed_off apologi*
        joked joke joking laughed laughing chatted chatting banter pun complimented
        nice|good|great|lovely|long|busy|rough|bad|slow|quiet|relaxing_day|weekend|morning|evening|week|afternoon
        how_the|their|his|her|your_day|weekend how_the_agent|assistant how_are_you
        tired sleepy bored cheerful hungry in_a_hurry|rush running_late stuck_in_traffic the_traffic
        having|had|eating|drinking|making|grabbing|finished_lunch|breakfast|dinner|coffee|tea
        having|had|drinking|making|grabbing_a|her|his|their|some_coffee|tea|snack|sandwich|break|cup|lunch
        lunch|coffee_break looking_forward_to_the_weekend|holiday|evening|game|match it_is_friday|monday
        last_night watching_the|a_game|match|film|movie waiting_for_the|a_bus|train be_right_back
        glad|happy_it|that_it got_back_from_a_walk|run|lunch flown|flew|flying_by remarked quipped
        how_time|quickly|fast the_week|day|weekend|morning_is|was|has ready_for_the_weekend|bed chuckled sighed
        was_friendly|polite|pleasant|chatty|grateful|appreciative ended|closed|started|opened_the_chat|conversation
        kettle brb lol haha doing_fine|well|ok|okay|great|good almost_the_weekend|friday happy_friday|monday|holiday
        is|was_eating|snacking|sipping|yawning|munching it_friday|monday|hot|cold|late crowded barking
        regnet wetter schneit sonnig bedankt* gegrusst pleut meteo remercie* llueve lloviendo saludo agradec*
        piove ringrazia* chovendo regent 下雨 天气 谢谢 天気 雨が 挨拶
    """,
}
