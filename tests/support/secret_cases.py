"""Invented secrets that only their surroundings give away, and look-alikes that must stay. All are model-written.

A case is a secret's shape or None, a command or None for a prompt, and the output. @@ is the secret.
"""

# ruff: noqa: E501

import base64
import json
import random
import re
import string
import uuid

from support.secrets import ALNUM, random_text

ALPHABETS = {
    "an": ALNUM,
    "url": ALNUM + "_-",
    "up": string.ascii_uppercase + string.digits,
    "low": string.ascii_lowercase + string.digits,
    "b32": string.ascii_uppercase + "234567",
    "hex": "0123456789abcdef",
}
WORDS = "orbit velvet timber canyon pepper walnut ribbon meadow spider tunnel harvest lizard cotton salmon".split()


def pretty(value):
    return json.dumps(value, indent=2)


# fmt: off
CASES = {
    "marked": [
        ("<an:20>", "glab api projects/7/variables", json.dumps([
            {"variable_type": "env_var", "key": "SIGNER", "value": "@@", "protected": False, "masked": True},
            {"key": "STAGE", "value": "<an:12>", "masked": False}])),
        ("<human>", "op item get router --format json", pretty(
            {"fields": [{"id": "<low:26>", "type": "CONCEALED", "label": "wifi", "value": "@@"}]})),
        ("<hex:32>", "cat vars.json", pretty({"envs": [{"value": "@@", "target": ["prod"], "type": "encrypted"}]})),
        ("<an:22>", "cat app.yaml", "envs:\n- key: RELAY\n  scope: RUN_TIME\n  type: SECRET\n  value: @@\n- key: A\n  value: b"),
        ("<an:22>", "cat worker.json", pretty({"bindings": [{"name": "RELAY", "text": "@@", "type": "secret_text"}]})),
        ("<human>", "cat azuredeploy.json", pretty({"parameters": {"admin": {"type": "securestring", "defaultValue": "@@"}}})),
        ("<an:16>", "cat stack.yml", "Parameters:\n  Admin:\n    Type: String\n    Default: @@\n    NoEcho: true\n  B:\n    Default: c"),
        ("<an:16>", "cat main.tf", 'resource "tfe_variable" "a" {\n  key = "relay"\n  value = "@@"\n  sensitive = true\n}'),
        ("<an:16>", "terraform output -json", pretty({"a": {"sensitive": True, "type": ["object", {"x": "string"}], "value": {"x": "@@"}}})),
        ("<an:16>", "terraform show -json", json.dumps({"values": {"length": 16, "result": "@@"}, "sensitive_values": {"result": True}})),
        ("<an:16>", "pulumi config --json", pretty({"shop:relay": {"value": "@@", "secret": True}, "shop:zone": {"value": "b", "secret": False}})),
        ("<b64:18>", "kubectl get all -o yaml", "items:\n- apiVersion: v1\n  data:\n    a.b: @@\n  kind: Secret\n- data:\n    c: <an:20>\n  kind: ConfigMap\nkind: List"),
        ("<human>", "helm template .", "---\n# Source: a.yaml\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  relay: \"@@\"\n---\nkind: Service"),
        ("<an:30>", "cat sealed.yaml", "kind: Secret\nstringData:\n  conf: |\n    @@\ntype: Opaque"),
        ("<an:16>", "cat job.xml", '<variable name="relay" value="@@" secure="true"/>\n<variable name="b" value="<an:16>"/>'),
        ("<an:16>", "cat vars.toml", '[[var]]\nvalue = "@@"\nis_sensitive = true\n\n[[var]]\nvalue = "<an:16>"'),
        ("<an:16>", "python dump.py", "[{'Name': 'relay',\n  'IsSensitive': True,\n  'Value': '@@'}]"),
        (None, "cat main.tf", 'output "relay" {\n  value     = random_string.relay.result\n  sensitive = true\n}'),
        (None, "cat main.tf", 'variable "a" {\n  sensitive = true\n}\n\nvariable "ami" {\n  default = "ami-<hex:17>"\n}'),
        (None, "cat a.yaml", "kind: SecretStore\nspec:\n  data:\n    a: <an:20>"),
        (None, "cat a.yaml", "tls:\n  secure: true\nbuild:\n  value: <hex:40>"),
        (None, "cat a.json", pretty({"caseSensitive": True, "value": "Order2024x"})),
    ],
    "read": [
        ("<human>", "gcloud secrets versions access projects/7/secrets/relay/versions/3", "@@"),
        ("<an:24>", "op read op://shop/relay/credential", "@@"),
        ("<human>", "bw get password relay", "@@"),
        ("<human>", "pass show shop/relay", "@@\nuser: ann"),
        ("<human>", "security find-generic-password -s relay -w", "@@"),
        ("<human>", "secret-tool lookup service relay", "@@"),
        ("<uuid>", "heroku auth:token", "@@"),
        ("<hex:32>", "heroku config:get RELAY_API_KEY -a shop", "@@"),
        ("<b64:300>", "aws ecr get-login-password --region eu-west-1", "@@"),
        ("<an:20>", "aws secretsmanager get-secret-value --secret-id shop --query SecretString --output text", '{"relay":"@@"}'),
        ("<an:20>", "doppler secrets get RELAY --plain", "@@"),
        ("<hex:32>", "printenv SESSION_SECRET", "@@"),
        ("<hex:32>", "cat config/master.key", "@@"),
        ("<an:20>", "docker exec db cat /run/secrets/root", "@@"),
        ("<hex:32>", "grep API_TOKEN .env | cut -d= -f2", "@@"),
        ("<b64:32>", "az redis list-keys -n shop --query primaryKey -o tsv", "@@"),
        ("<b64:32>", "az cosmosdb keys list -n shop", pretty({"primaryReadonlyMasterKey": "@@"})),
        ("<b64:32>", "az redis list-keys -n shop", pretty({"primaryKey": "@@"})),
        ("<an:32>", "az acr credential show -n shop", pretty({"passwords": [{"name": "one", "value": "@@"}], "username": "shop"})),
        ("<human>", "vault kv get secret/shop", "==== Data ====\nKey      Value\n---      -----\nrelay    @@"),
        ("<hex:32>", "vault kv get -format=json secret/shop", pretty({"request_id": "<uuid>", "data": {"data": {"relay": "@@"}}})),
        ("<b64:32>", "wg genkey", "@@"),
        ("<an:20>", "az keyvault secret show -n db --query value", '"@@"'),
        (None, "kubectl get secrets", "NAME          TYPE     DATA   AGE\ndb-password   Opaque   1      5d\nsh.helm.release.v1.a.v1   helm.sh/release.v1   1   3d4h"),
        (None, "fly secrets list", "NAME       \tDIGEST          \tCREATED AT\nDB_PASSWORD\t<hex:16>\t1h ago"),
        (None, "docker secret create db db.txt", "<low:25>"),
        (None, "echo $KMS_KEY_ID", "<uuid>"),
        (None, "redis-cli keys 'job:*'", "job:<hex:24>"),
        (None, "cat secret.txt | sha256sum | cut -c1-64", "<hex:64>"),
        (None, "gpg --list-secret-keys", "sec   ed25519 2026-01-01 [SC]\n      <hex:40>\nuid   Ann"),
        (None, "cat deploy_key.pub", "ssh-ed25519 <b64:51> ci"),
        (None, "kubectl get secret db -o jsonpath='{.metadata.uid}'", "<uuid>"),
        (None, "git rev-parse fix/token-refresh", "<hex:40>"),
        (None, "cd secrets && git rev-parse HEAD", "<hex:40>"),
        (None, "docker run -d -e API_KEY=$API_KEY shop", "<hex:64>"),
        (None, "docker build -q --secret id=npm,src=.npmrc .", "sha256:<hex:64>"),
        (None, 'curl -H "Authorization: Bearer $API_TOKEN" https://a.example/orders', pretty({"cursor": "<an:32>"})),
        (None, "ssh -i deploy.key web1 cat REVISION", "<hex:40>"),
        (None, "aws ssm get-parameter --name /a --with-decryption", pretty({"Type": "String", "Value": "<hex:40>"})),
        (None, "aws s3api head-object --bucket a --key b.txt", pretty({"ETag": "<hex:32>", "VersionId": "<an:32>"})),
    ],
    "set": [
        ("<human>", "fly secrets set RELAY='@@' -a shop", ""),
        ("<an:20>", "echo -n @@ | gcloud secrets create relay --data-file=-", ""),
        ("<an:20>", "echo '@@' | npx wrangler secret put RELAY", ""),
        ("<an:20>", "aws secretsmanager create-secret --name relay \\\n  --secret-string @@", ""),
        ("<an:20>", "pulumi config set --secret relay @@", ""),
        ("<hex:32>", "doppler secrets set RELAY @@ --project shop", ""),
        ("<an:20>", "databricks secrets put-secret shop relay --string-value @@", ""),
        ("<an:20>", "glab variable set RELAY @@ --masked", ""),
        ("<an:20>", "gh secret set RELAY -b@@", ""),
        ("<an:20>", "gh secret set RELAY <<< '@@'", ""),
        ("<human>", "security add-generic-password -a ann -s relay -w '@@'", ""),
        ("<an:20>", "ssh web1 'kubectl create secret generic a --from-literal relay=@@'", ""),
        ("<an:20>", "ansible-vault encrypt_string @@ --name relay", ""),
        ("<an:20>", "eas secret:create --name RELAY --value @@", ""),
        ("<an:20>", "rabbitmqctl change_password shop @@", ""),
        (None, "gcloud secrets create relay2024 --data-file=relay.txt --project shop-4711", ""),
        (None, "kubectl create secret tls edge --cert=tls.crt --key=tls.key -n team42", ""),
        (None, "vault kv put secret/shop @data.json", ""),
        (None, "vault kv put secret/shop region=eu-west-1 user=ann", ""),
        (None, "cat relay.txt | npx wrangler secret put RELAY --env staging2", ""),
        (None, "git commit -m 'add secret rotation for build <hex:12>'", ""),
        (None, "fly secrets unset RELAY", ""),
    ],
    "login": [
        ("<an:14>", "mosquitto_pub -h mq -u shop -P @@ -t a", ""),
        ("<human>", "cypher-shell -p '@@' -u neo4j", ""),
        ("<an:14>", "rabbitmqadmin -u shop -p@@ list queues", ""),
        ("<an:14>", "docker exec -it db bcp a out b -U sa -P @@", ""),
        ("<an:14>", "beeline -n hive -p @@ -u jdbc:hive2://a", ""),
        ("<an:14>", "ldapmodify -D cn=admin -w @@ -f a.ldif", ""),
        ("<human>", "rpcclient -U 'CORP/ann%@@' dc1", ""),
        ("<an:14>", "lftp -u ann,@@ ftp.example.org", ""),
        ("<an:14>", "7z a -p@@ out.7z reports", ""),
        ("<an:14>", "unzip -P @@ in.zip", ""),
        ("<an:14>", "htpasswd -nbB ann @@ > users", ""),
        ("<an:14>", "docker inspect a", pretty({"Cmd": ["mqtt", "-u", "shop", "-P", "@@"]})),
        (None, "docker compose -p shop2024 exec -u root web sh", ""),
        (None, "ssh -l ann -p 2222 web1", ""),
        (None, "htpasswd -c .htpasswd deploy2024", ""),
        (None, "unzip -p release2024.zip a.txt", ""),
        (None, "sudo -u postgres mkdir -p backup2024", ""),
        (None, "useradd -u 1001 -m app && tar -p -xf a1b2c3d4e5.tar", ""),
        (None, "patch -u -p1 -i fix.diff; diff -u -w old2024 new2024", ""),
    ],
    "pair": [
        ("<an:18>", "cat task.json", json.dumps({"command": ["serve", "--api-token", "@@"]})),
        ("<human>", "cat a.plist", "<string>--password</string>\n\t<string>@@</string>"),
        ("<an:18>", "cat a.yml", "- value: @@\n  name: SMTP_PASSWORD\n- value: <an:18>\n  name: BUILD"),
        ("<an:18>", "cat a.json", pretty([{"Namespace": "env", "OptionName": "API_KEY", "Scope": 1, "Value": "@@"}])),
        ("<an:18>", "cat a.xml", '<add value="@@" key="Mail.Password" />'),
        ("<an:18>", "cat a.xml", "<property>\n  <value>@@</value>\n  <name>db.password</name>\n</property>"),
        ("<hex:32>", "cat a.tf", 'set {\n  value = "@@"\n  type  = "string"\n  name  = "auth.clientSecret"\n}'),
        ("<an:18>", "cat a.yml", "env:\n  - DB_PASSWORD\n  - @@"),
        (None, "cat a.yml", "required:\n  - password\n  - address2\n  - api_key\n  - oauth2_client_id"),
        (None, "cat a.json", pretty([{"name": "PASSWORD_FILE", "id": 2, "value": "/run/secrets/db1"}])),
        (None, "cat a.json", pretty([{"value": "Passwort", "id": "login.password"}])),
        (None, "cat a.json", '["username", "password", "sha256sum", "token", "address2"]'),
    ],
    "table": [
        ("<human>", "mysql -e 'table a'", "+----+----------+\n| id | password |\n+----+----------+\n|  1 | @@ |\n+----+----------+"),
        ("<an:16>", "sqlite3 -header a.db 'select * from a'", "id|api_key|owner\n1|@@|ann"),
        ("<an:16>", "cat a.tsv", "id\tuser\tClient Secret\n1\tann\t@@"),
        ("<human>", "cat a.csv", 'name;url;password\n"a; b";https://a.example;"@@"'),
        ("<an:16>", "./list", "┌──────┬───────┐\n│ User │ Token │\n├──────┼───────┤\n│ ann  │ @@ │\n└──────┴───────┘"),
        ("<an:16>", "./list", "NAME      NOTE      PASSWORD\nann                 @@"),
        ("<an:16>", "./list", "NAME         SCOPE   VALUE\nSTAGE        all     prod\nDB_PASSWORD  all     @@"),
        ("<an:16>", "cat a.csv", "stage,prod\nsmtp_password,@@"),
        ("<an:16>", "cat a.txt", "user password\nann @@"),
        ("<human>", "psql -x -c 'table a'", "-[ RECORD 1 ]--\nhost     | mail1\npassword | @@"),
        (None, "./list", "TOKEN ID   NAME\n<hex:16>   ci"),
        (None, "cat a.csv", "model,tokens,commit\ngpt4,1200,<hex:40>"),
        (None, "cat a.md", "| Name | Type | Default |\n|---|---|---|\n| password | string | none |\n| api_key | base64url | |"),
    ],
    "name": [
        ("<words>", "cat a.json", pretty({"walletMnemonic": "@@"})),
        ("<words>", None, "My recovery phrase is: @@"),
        ("<words>", "anvil --mnemonic '@@'", ""),
        ("<b64:33>", "vault operator init", "Recovery Key 3: @@"),
        ("<b64:33>", "cat init.json", pretty({"unseal_keys_b64": ["@@"], "unseal_shares": 1})),
        ("<uuid>", "cat a.env", "VAULT_SECRET_ID=@@"),
        ("<uuid>", "cat a.txt", "Secret ID: @@"),
        ("<hex:40>", "mvn sonar:sonar -Dsonar.login=@@", ""),
        ("<url:43>", "env", "OP_SESSION_shop=@@"),
        ("<b64:90>", "cat a.py", 'TELEGRAM_SESSION_STRING = "@@"'),
        ("<hex:32>", "cat a.xml", "<passwordSalt>@@</passwordSalt>"),
        ("<b64:24>", "cat a.yml", "auth:\n  hash_pepper_v2: @@"),
        ("<human>", "cat a.ini", "registry_creds = @@"),
        ("<low:5>-<low:5>", "cat a.txt", "Recovery codes:\n@@"),
        ("<b32:32>", "cat a.json", '{"mfaSeed": "@@"}'),
        (None, "cat a.log", "session <hex:32> opened; Session: 2026-03-03-<uuid>; session=<uuid>"),
        (None, "cat a.yml", "salt_master: salt01.example.org\nrandom_seed: <hex:16>\nsession_name: <an:30>"),
        (None, None, "The mnemonic helps people recall which order the planets take when they go around the sun"),
    ],
    "token": [
        *((shape, "tail -1 a.log", "retrying with @@ after a 401") for shape in [
            "4b" "1d<an:38>", "v1" ".0-<hex:24>-<hex:146>", "dnk" "ey-<low:26>-<low:52>", "fio" "-u-<url:64>",
            "pa" "t.<an:22>.<hex:24>.<an:20>", "ic" "o-<an:32>", "s-s4" "t2ud-<hex:64>", "<an:6>_<an:29>_m" "mk",
            "rd" "me_<low:70>", "tk" "-us-<url:48>", "sm" "_pat_<an:16>", "sk" "_prod_<an:24>", "EA" "AAl<url:59>",
            "<hex:32>-u" "s14", "123456789012345" "|<low:27>", "gli" "mt-<url:25>", "ZX" "lKaGJHY2lPaU<an:80>",
            "s" "c_<low:10>.<low:4>.acc_<low:12>.<an:64>", "t" "1.<url:40>.<url:86>", "Y" "C<url:38>", "A3" "TX<b32:16>",
            "M" "<an:23>.<an:6>.<url:30>", "li" "ve_<hex:35>", "FLWSECK" "_TEST-<hex:12>",
        ]),
        (None, "cat a.txt", "icons.<hex:24> live_reload_settings_for_the_preview_server_1 API-GATEWAY-TIMEOUT-IN-SECONDS"),
    ],
    "url": [
        ("<an:24>", "curl -X POST https://api.example.com/build_hooks/@@", ""),
        ("<url:32>", None, "Post to https://chat.example.org/api/v1/webhooks/incoming/@@/notify, please."),
        ("<hex:32>", "cat a.yml", "url: https://hook.eu1.example.com/@@"),
        (None, None, "See https://example.org/blog/2026/03/how-to-use-react-hooks-in-2026 and https://a.example/hooks/useOAuth2Callback"),
        (None, None, "https://git.example.org/acme/webhooks/blob/<hex:40>/README.md"),
    ],
    "sentence": [
        ("<an:12>", None, "Sign in to the dashboard as ann using @@."),
        ("<human>", None, "I logged into the NAS with `@@` and it worked"),
        ("<an:12>", None, "Use @@ to unlock the vault."),
        ("<human>", None, "creds for staging: deploy/@@"),
        ("<an:14>", None, "The login for Grafana is admin and @@"),
        ("<an:14>", None, "To authenticate against the proxy, enter @@ when asked."),
        (None, None, "Login failed for request <an:16>, trace <hex:32>."),
        (None, None, "Sign in with Office365 or use ed25519 keys; the credentials are in S3Bucket2024Config."),
        (None, None, "The build is <an:14>. Log in to see it."),
        (None, None, "Unlock the account with id <uuid> using python3.11 or k8s-admin2."),
    ],
}
# fmt: on


def fill(template, chance):
    """<an:20> is 20 letters and digits, and so for each alphabet. <b64:16> encodes 16 bytes."""

    def draw(slot):
        shape, size = slot[1], int(slot[2] or 0)
        if shape == "uuid":
            return str(uuid.UUID(bytes=chance.randbytes(16), version=4))
        if shape == "words":
            return " ".join(chance.sample(WORDS, 12))
        if shape == "human":
            return f"{chance.choice(WORDS).title()}{chance.choice('!#@')}{chance.randrange(10, 9999)}{chance.choice(WORDS)}"
        if shape == "b64":
            return base64.b64encode(chance.randbytes(size)).decode()
        return random_text(size, chance.random(), ALPHABETS[shape])

    return re.sub(rf"<(uuid|words|human|b64|{'|'.join(ALPHABETS)})(?::(\d+))?>", draw, template)


def cases(seed):
    for kind, rows in CASES.items():
        for shape, *texts in rows:
            chance = random.Random(f"{seed}{texts}")
            secret = shape and fill(shape, chance)
            command, output = (text and fill(text, chance).replace("@@", secret or "") for text in texts)
            yield {
                "kind": kind,
                "name": (texts[0] or "") + texts[1][:20],
                "command": command,
                "output": output,
                "secret": secret,
            }


def ways_in(command, output):
    """A name, a kind and the parts, for each shape in which hosts and imports deliver a case."""
    if command is None:
        yield "prompt", "turn", {"prompt": output}
        yield "note", "note", {"text": output}
        return
    numbered = "".join(f"{number:6}→{line}\n" for number, line in enumerate(output.split("\n"), 1))
    ways = {
        "plain": {"input": {"command": ["bash", "-lc", command]}, "result": output},
        "labelled": {"input": {"command": command, "description": "Look"}, "result": {"stdout": output, "stderr": ""}},
        "twice": {"input": command, "result": {"llmContent": f"Output: {output}", "returnDisplay": output}},
        "json": {"input": json.dumps({"command": command}), "result": json.dumps({"output": output, "code": 0})},
        "export": {"text": f"Input:\ncommand: {command}\n\nResult:\nstdout: {output}\nstderr: "},
    }
    if command.startswith("cat ") and "|" not in command:
        ways["read"] = {"input": {"file_path": f"/shop/{command[4:]}"}, "result": numbered}
    if output.startswith(('{"', '[{"', "{\n", "[\n")):
        ways["flattened"] = {"input": command, "result": json.loads(output)}
    yield from ((way, "tool_result", parts) for way, parts in ways.items())
