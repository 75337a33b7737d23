"""The subjects that every installation knows.

Each entry is a name, its aliases, and the phrases that show a text to be about it whatever its subject.
Underscores join the words of a phrase.
"""

ONE_VALUE = (
    (
        "address",
        "home_address residence location home city town hometown home_town country street_address adresse "
        "anschrift wohnort domicile ville dirección domicilio ciudad residencia indirizzo città residenza "
        "endereço morada cidade adres woonplaats 住所 居住地 地址 住址",
        "lives_in live_in living_in lives_at live_at living_at lives_on resides based_in moved_to moved_house "
        "home_is relocated settled_in address wohnt wohne lebt gezogen umgezogen "
        "habite vit déménagé emménagé vive mudó "
        "mudado reside abita trasferito trasferita mora mudou woont verhuisd 住 引っ越 搬",
    ),
    (
        "shipping address",
        "delivery_address ship_to lieferadresse adresse_de_livraison dirección_de_envío dirección_de_entrega "
        "indirizzo_di_spedizione endereço_de_entrega afleveradres 配送先 收货地址",
        "ship_to deliver_to shipping_address delivery_address parcels_to parcels_go orders_to orders_go "
        "deliveries_to deliveries_go packages_to lieferadresse afleveradres 配送先 收货地址",
    ),
    (
        "billing address",
        "invoice_address rechnungsadresse adresse_de_facturation dirección_de_facturación factuuradres 請求先",
        "billing_address invoice_address bills_go invoices_go rechnungsadresse factuuradres 請求先",
    ),
    (
        "email",
        "email_address e-mail mail_address courriel correo correo_electrónico メールアドレス 邮箱",
        "email_address email_is 邮箱 メールアドレス",
    ),
    (
        "phone",
        "phone_number telephone mobile mobile_number cell telefon telefonnummer téléphone teléfono telefono "
        "telefone telefoon 電話番号 电话",
        "phone_number mobile_number cell_number new_number telefonnummer handynummer 電話番号 手机号",
    ),
    (
        "name",
        "full_name first_name last_name surname nickname nom nombre nome naam 名前 姓名",
        "name_is goes_by go_by be_called addressed_as surname call_me heißt appelle llama chiama",
    ),
    ("pronouns", "pronomen pronoms pronombres", "pronouns"),
    ("age", "alter âge edad età idade leeftijd 年齢 年龄", "years_old year_old aged turned jahre_alt 歳 岁"),
    (
        "birthday",
        "date_of_birth birth_date birthdate dob geburtstag anniversaire cumpleaños compleanno 誕生日 生日",
        "born_on birthday date_of_birth dob geburtstag 誕生日 生日",
    ),
    ("birthplace", "place_of_birth geburtsort", "born_in birthplace"),
    (
        "time zone",
        "timezone tz zeitzone fuseau_horaire zona_horaria fuso_orario",
        "timezone time_zone zeitzone utc gmt cet pst est pacific_time eastern_time central_time",
    ),
    (
        "contact channel",
        "contact_method contact_preference channel communication_channel communication_preference "
        "kontaktweg 連絡方法 联系方式",
        "contacted contact_by contact_via reached_by reach_by contact_method channel kontaktiert contacté 連絡 联系",
    ),
    (
        "reply language",
        "response_language support_language language_preference locale",
        "preferred_language replies_in reply_in respond_in responses_in answers_in support_in",
    ),
    (
        "plan",
        "tier subscription_plan subscription_tier membership_tier membership_level loyalty_tier tarif forfait "
        "piano plano abonnement プラン 套餐",
        "plan tier upgraded downgraded tarif forfait plano abonnement プラン 套餐",
    ),
    (
        "payment method",
        "payment card_on_file zahlungsart zahlung paiement pago pagamento betaalmethode 支払い方法 支付方式",
        "pays_by pays_with pays_via pay_through card_on_file payment_method card_ending zahlt paie paga betaalt "
        "支払 支付 付款",
    ),
    ("billing cycle", "billing_period billing_frequency payment_terms", "billed billing_cycle payment_terms"),
    ("balance", "account_balance kontostand solde saldo", "balance owes points store_credit"),
    (
        "employer",
        "workplace employment company_name arbeitgeber employeur empresa azienda werkgever 勤務先 公司",
        "works_at works_for working_at employed employer joined job_at new_job hired_by laid_off unemployed "
        "arbeitet travaille trabaja lavora trabalha werkt 勤務 勤め 転職 入职 跳槽",
    ),
    (
        "job",
        "job_title title role occupation profession position career beruf métier poste cargo trabajo profesión "
        "lavoro profissão beroep functie 職業 职业 职位",
        "works_as working_as career promoted job_title retired retrained job_as new_role "
        "befördert promu promue 昇進 升",
    ),
    (
        "manager",
        "boss supervisor line_manager vorgesetzter jefe 上司",
        "reports_to manager_is boss_is new_manager new_boss",
    ),
    (
        "main contact",
        "primary_contact point_of_contact champion decision_maker account_owner account_manager ansprechpartner "
        "interlocuteur referente contactpersoon 担当者 联系人",
        "main_contact primary_contact point_of_contact champion decision_maker account_owner account_manager "
        "taken_over took_over assigned_to handled_by ansprechpartner ansprechpartnerin interlocuteur referente "
        "contactpersoon 担当 联系人 负责人",
    ),
    ("emergency contact", "next_of_kin notfallkontakt", "emergency_contact next_of_kin notfallkontakt"),
    (
        "marital status",
        "relationship relationship_status spouse familienstand estado_civil situation_familiale stato_civile",
        "married divorced engaged widowed dating boyfriend girlfriend broke_up separated is_single verheiratet "
        "geschieden ledig célibataire marié mariée casado casada soltero soltera sposato sposata getrouwd 結婚 "
        "独身 结婚 单身 离婚",
    ),
    ("budget", "presupuesto orçamento 予算 预算", "budget spend_up presupuesto orçamento 予算 预算"),
    ("salary", "income gehalt salaire salario stipendio", "salary earns income gehalt salaire salario"),
    (
        "deal size",
        "deal_value contract_value opportunity_size",
        "deal_is deal_size deal_value contract_value worth",
    ),
    (
        "deal stage",
        "stage lead_status pipeline_stage phase",
        "stage negotiation closed_won closed_lost signed",
    ),
    (
        "deadline",
        "due_date close_date go_live launch_date start_date timeline frist échéance plazo scadenza prazo 納期",
        "deadline go_live launch due_on due_by to_close frist échéance scadenza prazo 納期",
    ),
    ("renewal date", "renewal contract_end", "renews renewal"),
    ("seats", "seat_count licence_count license_count", "seats licences licenses lizenzen licencias licenze"),
    (
        "company size",
        "headcount team_size employees mitarbeiterzahl",
        "employees headcount staff team_of mitarbeiter salariés empleados dipendenti funcionários medewerkers "
        "従業員 员工",
    ),
    ("headquarters", "hq head_office firmensitz siège", "headquarters headquartered head_office hq"),
    ("crm", "", "crm"),
    (
        "car",
        "vehicle auto voiture coche carro macchina 車",
        "drives_a drive_an car vehicle fährt voiture coche carro 車 车",
    ),
    (
        "commute",
        "pendeln trajet 通勤",
        "commutes to_work zur_arbeit au_travail al_trabajo 通勤",
    ),
    (
        "work schedule",
        "working_hours work_hours shift work_mode arbeitszeit",
        "shifts full-time part-time remotely from_home hybrid in_the_office",
    ),
    (
        "weight",
        "gewicht poids peso 体重",
        "weighs weight wiegt pèse pesa weegt 体重",
    ),
    ("height", "größe altura 身長 身高", "tall height"),
    ("blood type", "blood_group blutgruppe 血液型 血型", "blood_type blood_group"),
    ("blood pressure", "bp blutdruck 血圧 血压", "blood_pressure bp blutdruck 血圧 血压"),
    (
        "smoking",
        "smoking_status tobacco nicotine rauchen tabac tabaco fumo roken 喫煙 吸烟",
        "smokes smoker non-smoker cigarettes vapes nicotine smoke-free raucht rauchen fume fumer fuma fumar "
        "fumare rookt roken タバコ 喫煙 禁煙 烟",
    ),
    (
        "alcohol",
        "drinking alkohol alcool 飲酒",
        "alcohol teetotal sober wine beer alkohol alcool 酒",
    ),
    ("pregnancy", "schwangerschaft grossesse embarazo", "pregnant gave_birth schwanger enceinte embarazada"),
    (
        "doctor",
        "gp physician primary_care hausarzt médecin médico medico huisarts 主治医",
        "gp doctor_is physician dr hausarzt hausärztin médecin médico médica huisarts",
    ),
    (
        "pharmacy",
        "apotheke pharmacie farmacia apotheek",
        "pharmacy prescriptions apotheke pharmacie farmacia",
    ),
    (
        "insurer",
        "health_insurance insurance_provider krankenkasse mutuelle",
        "insured insurer insurance covered_by versichert krankenkasse mutuelle verzekerd",
    ),
    (
        "computer",
        "laptop machine rechner ordinateur portátil",
        "laptop macbook thinkpad dev_machine",
    ),
    ("housing", "living_situation", "rents renting mortgage lives_alone lives_with moved_in own_place"),
    ("bank", "banque banco banca", "banks_with bank_is"),
    ("shoe size", "schuhgröße pointure", "shoe_size schuhgröße pointure"),
    ("username", "user_name login_name handle benutzername", "username handle_is"),
    ("currency", "währung devise moneda", "currency"),
    ("editor", "ide code_editor éditeur エディタ 编辑器", "editor ide éditeur エディタ 编辑器"),
    ("operating system", "os betriebssystem 操作系统", "operating_system os betriebssystem"),
    ("shell", "", "shell"),
    ("indentation", "indent indent_style", "indent indentation"),
    ("theme", "colour_scheme color_scheme appearance", "theme dark_mode light_mode"),
    ("package manager", "", "package_manager"),
    ("test runner", "test_framework", "test_runner test_framework"),
    ("default branch", "main_branch", "default_branch"),
    ("hosting", "cloud_provider hébergement", "hosted deployed_on deploys_to deploys_on hébergé"),
    ("ci", "ci_provider ci_cd", "ci"),
)

MANY_VALUES = (
    (
        "allergies",
        "intolerances allergie allergien alergias アレルギー 过敏",
        "allergic allergy intolerant intolerance allergisch allergie allergique alérgico alérgica alergia "
        "allergico allergica アレルギー 过敏",
    ),
    (
        "medications",
        "medicines meds prescriptions supplements medikamente médicaments medicación farmaci remédios medicatie 薬",
        "mg medication tablets pill dose prescribed nimmt prend toma prende slikt 服用",
    ),
    (
        "conditions",
        "health medical medical_history diagnosis diagnoses symptoms injuries gesundheit santé salud salute "
        "saúde gezondheid 健康",
        "diagnosed suffers",
    ),
    (
        "diet",
        "dietary_restrictions food foods drinks ernährung essen régime dieta comida cibo eten 食事 饮食",
        "diet eats vegan vegetarian pescatarian keto meat isst mange eet",
    ),
    (
        "hobbies",
        "interests sports exercise fitness music books games hobbys loisirs aficiones 趣味 爱好",
        "plays hobby enjoys",
    ),
    (
        "languages",
        "spoken_languages sprachen langues idiomas lingue talen",
        "speaks fluent spricht parle habla",
    ),
    ("pets", "animals haustiere animaux mascotas animali huisdieren ペット 宠物", "dog cat pet puppy kitten"),
    (
        "family",
        "children kids relatives friends familie famille familia famiglia gezin enfants 家族 家庭",
        "children kids newborn baby",
    ),
    ("devices", "equipment hardware products geräte appareils dispositivos apparaten", ""),
    (
        "orders",
        "purchases returns refunds invoices bookings bestellungen commandes pedidos ordini 注文 订单",
        "",
    ),
    ("issues", "tickets complaints problems incidents bugs blockers pain_points 課題 工单", ""),
    ("contacts", "stakeholders colleagues people kontakte contactos contatti", ""),
    (
        "requirements",
        "needs integrations feature_requests use_cases objections concerns anforderungen besoins esigenze 要件 需求",
        "",
    ),
    ("competitors", "competition wettbewerber concurrents 競合", ""),
    ("tools", "stack tech_stack skills libraries dependencies frameworks tooling herramientas strumenti", ""),
    ("conventions", "rules code_style coding_style guidelines instructions", ""),
    ("likes", "favourites favorites", ""),
    ("dislikes", "aversions", ""),
    ("goals", "projects tasks ziele objectifs objetivos 目标", ""),
    ("travel", "trips holidays vacations events reisen voyages viajes viaggi 旅行", ""),
    (
        "notes",
        "preferences personal personal_info info profile general misc other facts background "
        "context details history lifestyle habits memory user customer notizen vorlieben préférences notas "
        "preferencias gustos preferenze preferências voorkeuren メモ 好み 偏好 备注",
        "",
    ),
)
