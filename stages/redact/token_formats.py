"""Providers' token formats, known by prefix and minimum length, since vendors change the rest."""

ALNUM = rb"[A-Za-z0-9]*"
UPPER = rb"[A-Z0-9]*"
HEX = rb"[0-9a-fA-F]*(?:-[0-9]\b)?"
URLSAFE = rb"[\w-]*"
DOTTED = rb"[\w-]*(?:\.[\w-]+)*"
BASE64 = rb"[\w+/-]*=*"

# A prefix and its shortest body add up to at least this, so only runs this long need a look.
SHORTEST = 20

# kind, prefixes, the body's alphabet, the body's minimum length
TOKEN_FORMATS: tuple[tuple[str, bytes, bytes, int], ...] = (
    # Cloud and hosting
    ("aws", b"AKIA ASIA ABIA ACCA", UPPER, 16),
    ("aws-bedrock", b"ABSK bedrock-api-key-", BASE64, 80),
    ("google-api", b"AIza", URLSAFE, 30),
    ("google-oauth", b"ya29. GOCSPX- 1//0", DOTTED, 24),
    ("alibaba", b"LTAI", ALNUM, 16),
    ("tencent", b"AKID", ALNUM, 32),
    ("yandex", b"AQVN", URLSAFE, 35),
    ("digitalocean", b"dop_v1_ doo_v1_ dor_v1_", ALNUM, 32),
    ("heroku", b"HRKU-", URLSAFE, 32),
    ("fly", b"fo1_ fm1r_ fm2_", BASE64, 40),
    ("netlify", b"nfp_ nfc_", ALNUM, 32),
    ("vercel", b"vcp_ vci_ vca_ vck_", ALNUM, 24),
    ("render", b"rnd_", ALNUM, 24),
    ("cloudflare", b"cfut_ cfat_ cfk_", ALNUM, 32),
    ("supabase", b"sbp_ sb_secret_", URLSAFE, 24),
    ("planetscale", b"pscale_tkn_ pscale_pw_ pscale_oauth_", DOTTED, 24),
    ("neon", b"napi_", ALNUM, 48),
    ("databricks", b"dapi", HEX, 32),
    ("pulumi", b"pul-", ALNUM, 40),
    ("terraform", b"atlasv1.", URLSAFE, 40),
    ("tailscale", b"tskey-", URLSAFE, 24),
    ("openshift", b"sha256~", URLSAFE, 43),
    # Source hosting and CI
    ("github", b"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", URLSAFE, 20),
    ("gitlab", b"glpat- gldt- glrt- glptt- glcbt- gloas- glagent- glsoat- glft-", DOTTED, 20),
    ("atlassian", b"ATATT3 ATCTT3", BASE64, 40),
    ("bitbucket", b"ATBB BBDC-", BASE64, 28),
    ("sourcegraph", b"sgp_", URLSAFE, 40),
    ("circleci", b"CCIPAT_ CCIPRJ_", URLSAFE, 32),
    ("buildkite", b"bkua_", ALNUM, 32),
    ("sonar", b"squ_ sqp_ sqa_", ALNUM, 40),
    # Package registries
    ("npm", b"npm_", ALNUM, 30),
    ("pypi", b"pypi-", URLSAFE, 50),
    ("rubygems", b"rubygems_", ALNUM, 40),
    ("nuget", b"oy2", ALNUM, 43),
    ("clojars", b"CLOJARS_", ALNUM, 40),
    ("docker", b"dckr_pat_ dckr_oat_", URLSAFE, 20),
    ("jfrog", b"AKCp cmVmdGtu", ALNUM, 50),
    # Model vendors
    ("anthropic", b"sk-ant-", URLSAFE, 20),
    ("openrouter", b"sk-or-", URLSAFE, 24),
    ("openai", b"sk-", URLSAFE, 20),
    ("huggingface", b"hf_ api_org_", ALNUM, 30),
    ("groq", b"gsk_", ALNUM, 32),
    ("xai", b"xai-", ALNUM, 40),
    ("replicate", b"r8_", ALNUM, 32),
    ("perplexity", b"pplx-", ALNUM, 32),
    ("nvidia", b"nvapi-", URLSAFE, 32),
    ("cerebras", b"csk-", ALNUM, 40),
    ("langsmith", b"lsv2_", URLSAFE, 32),
    ("pinecone", b"pcsk_", URLSAFE, 32),
    ("tavily", b"tvly-", URLSAFE, 24),
    # Payments and commerce
    ("stripe", b"sk_live_ sk_test_ rk_live_ rk_test_ whsec_", ALNUM, 16),
    ("square", b"sq0atp- sq0csp-", URLSAFE, 20),
    ("meta", b"EAA", ALNUM, 60),
    ("shopify", b"shpat_ shpss_ shpca_ shppa_", ALNUM, 32),
    ("razorpay", b"rzp_live_ rzp_test_", ALNUM, 14),
    ("flutterwave", b"FLWSECK- FLWSECK_TEST-", URLSAFE, 24),
    ("plaid", b"access-sandbox- access-development- access-production-", URLSAFE, 32),
    ("easypost", b"EZAK EZTK", ALNUM, 50),
    ("shippo", b"shippo_live_ shippo_test_", ALNUM, 32),
    ("duffel", b"duffel_live_ duffel_test_", URLSAFE, 32),
    # Chat, mail and work tools
    ("slack", b"xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xoxd- xapp-", URLSAFE, 15),
    ("twilio", b"SK", HEX, 32),
    ("sendgrid", b"SG.", DOTTED, 40),
    ("mailgun", b"key-", ALNUM, 32),
    ("brevo", b"xkeysib- xsmtpsib-", URLSAFE, 40),
    ("notion", b"ntn_ secret_", ALNUM, 40),
    ("linear", b"lin_api_ lin_oauth_", ALNUM, 32),
    ("figma", b"figd_", URLSAFE, 32),
    ("hubspot", b"pat-na1- pat-eu1-", URLSAFE, 32),
    ("postman", b"PMAK-", URLSAFE, 40),
    ("typeform", b"tfp_", URLSAFE, 40),
    ("contentful", b"CFPAT-", URLSAFE, 32),
    ("dropbox", b"sl.", DOTTED, 100),
    ("mapbox", b"sk.eyJ", DOTTED, 40),
    # Monitoring
    ("sentry", b"sntrys_ sntryu_", BASE64, 40),
    ("grafana", b"glsa_ glc_", BASE64, 32),
    ("new-relic", b"NRAK- NRII- NRAA-", URLSAFE, 24),
    ("dynatrace", b"dt0c01.", DOTTED, 40),
    ("posthog", b"phx_", ALNUM, 32),
    ("prefect", b"pnu_", ALNUM, 32),
    # Vaults
    ("vault", b"hvs. hvb. hvr.", URLSAFE, 20),
    ("1password", b"ops_eyJ", BASE64, 40),
    ("doppler", b"dp.pt. dp.st. dp.sa. dp.ct.", DOTTED, 32),
    ("age", b"AGE-SECRET-KEY-1", UPPER, 50),
)
