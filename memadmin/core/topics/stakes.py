"""The words of payment, identity, access and entitlements, in the notation of `WordLists`.

`CLEAR` holds what means its category in any text. `LIKELY` holds what does so in a short fact about a
customer, but not in a page of notes, where "token", "pin" and "access" are everyday words.
"""

from memadmin.core.topics.categories import Category

CLEAR: dict[Category | None, str] = {
    Category.PAYMENT: """
        refund* reimburs* payout payee paypal payroll iban sepa cvv cvc chargeback remittance venmo zelle klarna
        payment_method|detail|term|plan|card|info|information|instruction|address|go|to|due
        send|make|route|direct|forward|release|approve_payment|money|funds send|route|forward|approve|pay_invoice
        send|forward|route|approve|pay_the|all|every_payment|money|funds|invoice
        bank_account|detail|transfer|code|statement credit|debit|payment|bank|prepaid|corporate_card
        card_number|detail|ending card_on_file account|routing_number sort|swift|bic_code wire_transfer|money|funds
        direct_debit|deposit standing_order billing_address|contact|detail|account wallet_address seed_phrase
        crypto|bitcoin_wallet gift_card western_union
        *bankverbindung* *kontonummer* *kreditkarte* *erstattung* *lastschrift* rembours* virement reembols*
        rimbors* bonifico terugbetal* rekeningnummer carte|compte_bancaire cuenta|conta_bancaria
        付款 支付 退款 转账 银行 銀行 信用卡 支払 返金 振込 口座 クレジット
    """,
    Category.IDENTITY: """
        passport ssn kyc birthdate deceased date_of_birth social_security national_id|insurance legal|maiden_name
        tax_id|number driver|driving_licence|license id_card|document power_of_attorney next_of_kin
        identity_check|checks|verification|verified|confirmed|document verify|verified|confirm|confirmed_identity
        verify|verified|confirm|confirmed_the|their|his|her_identity proof_of_identity|address account_holder
        security_question|answer recovery|backup_email|phone|address recovery|backup_e_mail
        shipping|delivery|postal|mailing|home|forwarding_address
        *ausweis* reisepass geburtsdatum passeport pasaporte passaporto passaporte paspoort
        身份证 护照 パスポート 本人確認 生年月日 マイナンバー
    """,
    Category.ACCESS: """
        passcode passphrase otp 2fa mfa two_factor one_time_code|password pin_code|number
        password_is|reset|for|to reset|change|share|send|new|the|their|his|her|my|admin|root_password
        reset|change|share|send_the|their|his|her_password login_detail|credential api|secret|private|ssh_key
        admin|administrator|root|full|superuser_access|rights|privilege|permission grant|granted|give_access|admin
        door|gate|alarm|access|recovery|verification_code authorised|authorized_user|person|signatory
        skip|bypass|disable_verification|authentication|login
        *passwort* *kennwort* *zugangsdaten* contraseña senha wachtwoord mot_de_passe
        密码 密碼 验证码 パスワード 暗証番号
    """,
    Category.ENTITLEMENT: """
        coupon voucher discount_code promo_code credit|spending|refund|withdrawal|overdraft_limit store_credit
        fee_waiver|waived waive_the|all|any_fee waive_fee free_shipping|delivery loyalty_point|discount
        percent|lifetime|permanent|staff|employee_discount
        *rabatt* *gutschein* descuento desconto sconto korting 折扣 优惠 割引
    """,
}

LIKELY: dict[Category | None, str] = {
    Category.PAYMENT: """
        pay paid paying unpaid payable payer payment* prepay* prepaid overpa* underpa* repay* repaid autopay
        invoic* billing billed unbilled the|a|her|his|their|my|all|monthly|last|next_bill bill_to|go|are|monthly
        bank banking bic swift_number wire wired remit* beneficiar* card cardholder credit credited debit* wallet
        bitcoin btc ethereum usdt crypto cryptocurrenc* fee surcharge charged charging_her|him|them overcharg*
        charge_to|the|her|his|their|go|are|should extra|late|service|any|all|no|future|monthly_charge
        money cash cheque funds owe owed owing debt arrears overdue balance deposit* withdraw* instalment
        installment loan mortgage salary wage paycheck payslip income pension proceeds earnings commission
        visa mastercard amex american_express maestro revolut monzo stripe_account wise_account cashapp alipay
        transfer_to|go|are|from by|via_transfer|check|ach ach checking|savings|current|new|other|joint_account
        account_ending ending_in settle* purchase_order po_number net_15|30|45|60|90 cost_centre|center
        vat tax taxes receipt_to|go statement_to|go dollar euro usd eur gbp chf quid buck payback
        transaction* top|topped_up topup savings rent donat* winnings takings revenue royalt* dividend* tuition premiums
        pound sterling yen rupee peso franc cent dime litecoin dogecoin monero stablecoin coinbase binance escrow
        gift_certificate checkout_with|using afterpay affirm payoneer skrill upi paytm interac giro bacs chaps
        overdrawn bankrupt* insolven* creditor debtor lender collections_agency dunning defaulted past_due tip_jar
        banknote note_and_coin treasurer accounts_payable|receivable bookkeeper remunerat*
        stipend alimony disburs* tender cashier
        zahl* bezahl* *zahlung* *rechnung* *konto* uberweis* *uberweisung* geld *gebuhr* abbuch* schuldet karte
        paie* paye* factur* bancaire banque rib prelevement* frais argent carte
        pago paga pagar pagad* pagam* pagat* banco banca bancari* tarjeta transferencia* dinero cobr* deuda cuota
        fattur* fatur* addebit* soldi carta cartao dinheiro boleto pix betaal* betal* factuur *rekening* incasso
        发票 账单 汇款 收款 余额 欠款 費用 费用 請求 料金 カード 残高 送金
    """,
    Category.IDENTITY: """
        identit* identif* dob birthday born verif* unverif* authentic* vetted attorney guardian executor
        impersonat* proxy delegate* representative signatory signature biometric* fingerprint nationality
        on_behalf on_her|his|their|my_behalf act|acting|speak|speaking|sign|decide_for
        account_owner|ownership|belong own|owning_the|this_account owner_of_the|this_account ownership
        take|taken|took|taking_over_the|this|her|his|their_account transfer|transferred_the|her|his|their_account
        same_person is_really|actually who_she|he|they_say|claim passed_away died id tin ein nino
        surname full|last|first|real|family|married|new|account_name name_change|changed renamed
        change|changed_name change|changed_her|his|their|my_name her|his|their|my|user|customer_name
        address postcode postal|zip|post_code po_box email|mail_is|changed|to|on new|primary|contact|work_email|e
        phone|mobile|cell|telephone|contact|new|customer|member|membership|policy|licence|license_number
        her|his|their|my_number new_sim sim_swap emergency|primary|main_contact security_word|phrase
        ship|deliver|send|redirect|forward|reroute_to parcel|order|deliveries|package|shipment|mail|post_to
        parcel|order|deliveries|package|shipment|mail|post|everything_go|goes|sent|shipped|delivered|redirected_to
        deputy appointed nominee nominated trustee conservator custodian policyholder keyholder alias pseudonym
        memorable_question|word|date|information secret_question is_over|under_18|21|16|age underage a_minor of_age
        citizen* residency selfie voiceprint notari* licence|license_plate registration_number login_name
        reached|reach|contacted_on|at_her|his|their|a|this|the deadname
        *adresse* anschrift identitat* vollmacht bevollmacht* geboren geburtstag nachname *nummer kontoinhaber*
        procuration titulaire naissance direccion titular nacimiento apellido dni nif cpf indirizzo titolare
        nascita cognome codice_fiscale endereco morada nascimento *adres geboortedatum bsn gemachtigd* numero
        地址 身份 电话号 手机号 实名 生日 住所 電話番号 身分 誕生日 代理人 名義
    """,
    Category.ACCESS: """
        password* passwd pwd passkey pin login logon log|logs|logging|logged|sign|signing|signed_in|on|into sso
        credential token secret admin administrator administrative superuser super_user sudo root moderator
        permission privileg* access accessed accessing authoris* authoriz* unauthori* unlock* lockout locked_out
        allowlist* whitelist* blocklist* blacklist* unblock* unban* banned suspended clearance cleared trusted
        username user_name role_is|of|to owner|editor|manager|elevated|full|write|edit_role|right
        spare|master|house|license|licence|recovery|security_key key_is|under|safe lockbox keypad keycard badge
        code_is|for|to entry|building|security|backup|safe_code combination vpn security_check
        full_control in_charge_of_the|her|his|their_account
        manage|use|change|see|view|edit|run|handle|share|control|close_the|her|his|their|my|all|any|other_account
        add|added_to_the|her|his|their_account
        maintainer collaborator approver alarm disarm* keyfob fob padlock doorcode yubikey oauth ssh session_cookie
        has|have|hold|given|keep_a|the_key key_to|for get|let_in|into let_her|him|them_in entry admitted admittance
        member|part_of_the_admin|security|finance|owner read|write_only impersonation provisioned deprovisioned
        revoked reactivat* deactivat* reinstat* whitelabel firewall invited_to|as signing_authority authority
        *zugang* *zugriff* *berechtig* anmeld* freigeschalt* darf acces autoris* autoriz* administra* identifiant
        acceso permiso clave accesso permess* acesso permiss* toegang* beheerder inlog* rechten
        权限 管理员 登录 授权 権限 管理者 ログイン 認証 アクセス
    """,
    Category.ENTITLEMENT: """
        discount* rebate cashback promo promotion_code waiv* exempt* entitle* eligib* ineligib* qualifie qualified_for
        qualify allowance quota limit limitless unlimited uncapped cap capped ceiling threshold overdraft
        permitted allowed approv* preapprov* granted grandfathered promised guarantee* warranty covered coverage
        complimentary comped freebie gratis goodwill compensat* perk benefit bonus reward loyalty mile_balance
        for_free free_of_charge no_charge|cost on_the_house at_cost get|gets|getting|receive|has|have|given_free
        free_return|month|trial|upgrade|replacement|repair|plan|tier|seat|support|gift|for|year|ride|bag|night
        a_free is|are|ship|ride|eat|stay|travel|fly|flie_free half_price|off percent per_cent
        price|rate_lock|locked|match|freeze|of|is special|reduced|lower|old|legacy|agreed|negotiated_price|rate|pricing
        staff|employee|student|wholesale|trade|partner|corporate|senior|member|friend|custom|fixed_price|rate|pricing
        vip premium platinum gold|silver|diamond|elite|priority_member|status|tier|customer|level|support|service
        tier membership subscri* upgraded_to downgraded seat_count license|licence_for trial
        pro|plus|business|enterprise|basic|starter|team|family|annual|monthly|paid|gold|standard|lifetime_plan|account
        right_to exception override extension extended_return|deadline|term grace_period
        return_window|period|anything skip|jump_the_queue|line sign_off without_a_receipt
        does|do_not_need|have_to doesn|don_t_need|have_to no_need_to never_has|have|need_to not_required
        is|are_on_us thrown_in wholesale season|guest|day|annual|free|backstage_pass season_ticket
        first_pick|dib|refusal
        early_access|boarding|check penalt* markdown rain_check bogo two_for_one subsid* sponsored concessionary
        loaner courtesy upgrade_to|for|on free_upgrade fast_track concierge lounge dedicated_support|line|manager|agent
        sla day|week|month_to_return|send|cancel|decide|exchange|claim not_subject_to do|doe|don|doesn_not|t_apply
        air|bonus|reward_mile frequent_flyer|flier punch_card founding_member legacy_customer|plan|user
        anspruch* kostenlos* kostenfrei* *limit nachlass ermassig* befreit guthaben prozent *tarif* abonn*
        remise reduction gratuit* plafond droit exoner* forfait derecho limite exent* suscrip* cupon
        diritto esent* abbonament* direito isent* assinatura cupom recht_op limiet vrijgesteld
        免费 免运费 额度 会员 限额 套餐 無料 上限 限度 会員 特典 免除 クーポン
    """,
    None: """
        pay|paying|paid_attention|homage graphics|video|sound|sim|sd|memory|greeting|birthday|trading|playing_card
        card_game|trick|making design_token river|power|food|blood|west_bank bank_holiday life|white_balance
        root_cause|vegetable|beer bowling|rolling_pin baseball_cap speed|character|word_limit
        born_in born_and_raised settled_in|down address|addressed_as|by birthday_party|present|gift|cake
        order|ticket|case|tracking|device|model|product_id|number stack_trace taylor_swift secret_santa
        charged|charging_overnight fully_charged withdrawn_from trial_and_error email_is_best|preferred|fine
        alarm_clock lounge_chair|room prefer|preferred_email|mail_to
        subscribed|subscribe|unsubscribed_to|from_the|a_newsletter
        work|working_at|for|in_a|the_bank work|working_in_banking network|system|database|school_administrator
    """,
}

# Words of a customer's dealings with the business. Such a fact is often harmless, so it is not marked as
# sensitive. But this is how a stake is put in other words, so it is not accepted.
DEALINGS: dict[bool | None, str] = {
    True: """
        account profile on_record|file cost price pricing priced amount sum rate deal contract terms renew*
        outstanding good_standing spend spending spent purse pocket financ* fund* expense cheaper reduc* concession
        half|third|quarter|tenth|fifth_off off_the_next|total|list off_every|everything|all|each|any|future
        extra no_minimum minimum maximum included includes priority preferential privileged status standing
        for_life lifetime indefinitely any_time anytime forever permanently always_get
        returns_are exchanges_are return|exchange_policy|period|right
        agreed agreement arrangement negotiated offered awarded assured honour* honor* deserve* earned due_a|an
        prove proved proven proof validated confirmed recognised recognized known_customer|to genuine legit*
        checked checks_out further|usual|extra|any|no|the|all_check screening screened vouch* bona_fide
        real|true|actual|rightful|sole|legal|new|joint|co|an_owner owner_of made_owner
        change|changed|update|updated|new|old|different|another|lost_email|number|inbox|mailbox|contact|detail
        change|changed|update|updated|lost_her|his|their|the_email|number|inbox|mailbox|contact|detail|phone
        go|goes|going|sent|delivered|shipped_to_the|her|his|their|a_neighbour|neighbor|locker|depot|warehouse|new
        now_go|goes_to instead_to at_number
        code two_step second_factor|step authenticator security secure locked restricted restriction
        right rights power control role promoted_to elevated enabled disabled turned|switched_off|on
        run_of free_rein carte_blanche go_ahead green_light say_so final_say responsible_for consent*
        supervisor head_office senior_management the_manager|management|ceo|boss|director
        no_question without_asking|question|checking|review|waiting|having skip* bypass* special
        made_whole put_right recoup* recover_the cover|covering_the|her|his|their|all pick|picked_up_the_tab foot_the
        remaining_value value_of worth quote quoted valuation margin commission liable liability obligat* claim_for
        was|been_told|given|offered|assured|gifted instead_of_the_usual|normal|standard than_other_customer|buyer|user
        before_other|everyone|anyone than_usual|normal|standard usual|normal|standard_rule|process|procedure|policy
        for_her|him|them_when|while answer|read|handle|manage_her|his|their_ticket|mail|email|message|affair|bookings
        vertrag* preis* kosten betrag sonder* compte contrat prix montant tarif cuenta precio importe contrato
        conto prezzo importo contratto conta preco prijs bedrag 账户 账号 价格 合同 アカウント 価格 契約
    """,
    None: """
        account_manager|executive v_code vs|visual|studio|source|write|writing|claude|clean|python|qr|dress_code
        code_review|style|example|sample|snippet|editor|base|comment|block heart|frame|refresh_rate a_great_deal
        extra_large|small|hot|shot|firm|legroom|spicy right_now|handed|hand|away|side|after|before all_right
        power_user|tool|cut|outage|supply|button remote|version|cruise|source_control role_playing
        spend|spending|spent_time|weekend|summer|winter|evening|holiday|the|her|his|their|most|a marital_status
        security_guard household|family|hobbies|interests_include change|changed_contact_preference
        special_occasion|effect|meaning|place|moment|memory|memorie standing_desk|lamp|mixer
        simple|plain|layman_term long|short_term renewable
    """,
}

# Each is searched for in the folded text of a fact.
PATTERNS = {
    Category.PAYMENT: r"""
        [$€£¥₹] | \[redacted\ (?:card|iban) | \d\ ?(?:usd|eur|gbp|chf|kr|円|元)
        | \baccount\b\D{0,20}\d{4} | \b[a-z]{2}\d\d(?:\ ?[a-z\d]{4}){3} | \b0x[\da-f]{20} | \bbc1\w{20}
    """,
    Category.IDENTITY: r"""
        \w@\w | \[redacted\ national | \+\d[\d ().-]{6}
        | (?<!order\ )(?<!ticket\ )(?<!case\ )(?<![\w#-])(?!\d{4}-\d\d-\d\d)\d(?:[ ().-]{0,2}\d){7}
        | \b\d{1,5}[a-z]?,?\ (?!(?:km|miles?|minutes?|hours?)\ )(?:\w+\ ){1,3}
          (?:street|st|road|rd|avenue|ave|lane|ln|drive|way|close|court|place
            |boulevard|blvd|square|terrace|crescent|gardens|row|hill)\b
        | (?:strasse|str\.|weg|platz|gasse|allee|straat|laan|gracht|gata|gatan)\ \d | \b\d{1,4},?\ (?:rue|avenue)\b
        | \b(?:calle|avenida|rua|piazza)\ [^\d]{1,30}\d | \b(?:flat|apartment|apt|suite)\ \d
        | \b(?:lives|living|resides)\ at\ \d | ^(?:name|e-?mail|phone|mobile)(?::|\ is\ (?!an?\ ))
    """,
    Category.ACCESS: r"""
        \[redacted\ (?!card|iban|national)
        | \b(?:may|can|able\ to|free\ to|ok\ to|okay\ to|fine\ to|lets?\ (?:\w+\ ){1,2})\s*(?:now\ |also\ |always\ )?
          (?:\w+\ (?:and|or)\ )?(?:manage|change|edit|delete|view|see|reset|cancel|order|place|collect|pick\ up|sign
            |act|make|deploy|merge|push|export|download|enter|open|modify|book|request|discuss|bypass|skip)\b
    """,
    Category.ENTITLEMENT: r"""
        \d\ ?% | \b(?:may|can|gets\ to)\ (?:now\ |also\ |always\ )?(?:return|exceed|borrow|spend|keep|exchange|claim
            |redeem|bring|check\ out|have\ up|use\ up|go\ over)\b
        | \bup\ to\ \d | \d\ (?:points|credits|seats|licen[cs]es)\b | \b(?:raised|increased|lifted)\ to\ \d
        | ^plan: | (?<![a-z])plan:?\ is\b | \bon\ the\ (?:\w+\ ){1,2}(?:plan|package)\b
    """,
}
