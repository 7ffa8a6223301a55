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
    """Return the value as indented JSON."""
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
        ('<an:20>', 'az pipelines variable-group show --id 3 -o yaml', 'variables:\n  SIGNER:\n    isSecret: true\n    value: @@\n  STAGE:\n    isSecret: null\n    value: prod'),
        ('<human>', 'cat env.postman.json', '{\n  "values": [\n    {\n      "key": "relay",\n      "value": "@@",\n      "type": "secret",\n      "enabled": true\n    },\n    {\n      "key": "host",\n      "value": "<an:12>",\n      "type": "default"\n    }\n  ]\n}'),
        ('<an:20>', 'aws ssm get-parameters-by-path --path /prod --output yaml', 'Parameters:\n- Name: /prod/a\n  Type: SecureString\n  Value: @@\n- Name: /prod/b\n  Type: String\n  Value: <hex:12>'),
        ('<an:20>', 'cat a.tf', 'resource "aws_ssm_parameter" "a" {\n  name  = "/a"\n  type  = "SecureString"\n  value = "@@"\n}'),
        ('<an:20>', 'cat a.tf', 'variables = {\n  relay = { value = "@@", sensitive = true }\n  zone = { value = "<an:12>", sensitive = false }\n}'),
        ('<an:20>', 'cat a.tf', 'variable "a" {\n  type = string\n  sensitive = true\n  validation {\n    condition = length(var.a) > 3\n  }\n  # note\n\n  default = "@@"\n}'),
        ('<an:20>', 'cat a.json', '{\n  "Variables": [\n    {\n      "Name": "Relay",\n      "Value": "@@",\n      "Scope": {\n        "Environment": [\n          "a"\n        ]\n      },\n      "IsSensitive": true\n    }\n  ]\n}'),
        ('<an:20>', 'cat a.json', '{"name":"a","encrypted":true,"value":"@@"}'),
        ('<b64:20>', 'oc get -f a.yaml -o json', '{\n  "items": [\n    {\n      "data": {\n        "a": "@@"\n      },\n      "kind": "Secret"\n    }\n  ],\n  "kind": "List"\n}'),
        ('<an:20>', 'cat a.yml', "relay:\n  'secret': 'true'\n  value: '@@'  # old"),
        ('<an:20>', 'cat a.json', '{\n  "fields": [\n    {\n      "name": "a",\n      "value": "@@",\n      "hidden": false,\n      "is_concealed": true\n    }\n  ]\n}'),
        ('<an:20>', 'cat a.json', '{\n  "a": {\n    "masked_and_hidden": true,\n    "value": "@@"\n  }\n}'),
        ('<an:20>', 'cat a.json', '{\n  "a": {\n    "type": "SECRET_STRING",\n    "stringValue": "@@"\n  }\n}'),
        ('<an:20>', 'cat a.yml', 'env:\n  - name: A\n    value: >-\n      @@\n    sensitive: yes'),
        (None, 'cat a.json', '{\n  "kind": "Secret",\n  "metadata": {\n    "name": "a",\n    "resourceVersion": "123456",\n    "uid": "<uuid>"\n  },\n  "type": "Opaque"\n}'),
        (None, 'cat a.json', '{\n  "name": "a",\n  "type": "SECRETS_MANAGER",\n  "value": "prod/db:password"\n}'),
        (None, 'cat a.json', '{\n  "Volumes": [\n    {\n      "Encrypted": true,\n      "KmsKeyId": "<uuid>",\n      "Tags": [\n        {\n          "Key": "Name",\n          "Value": "<an:12>"\n        }\n      ]\n    }\n  ]\n}'),
        (None, 'cat a.yml', 'a:\n  sensitive: true\n  value: null\nb:\n  secret: true\n  default: ${B}'),
        (None, 'cat a.json', '{\n  "smtp": {\n    "secure": true,\n    "port": 465,\n    "host": "mail.example.org",\n    "default": true\n  }\n}'),
        (None, 'cat a.json', '{\n  "name": "theme",\n  "value": "dark",\n  "secure": true,\n  "httpOnly": false\n}'),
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
        ('<an:32>', 'gh auth token', '@@'),
        ('<an:40>', 'gcloud auth print-access-token', '@@'),
        ('<an:40>', 'az account get-access-token --query accessToken -o tsv', '@@'),
        ('<human>', 'keyring get shop ann', '@@'),
        ('<human>', 'op item get db --fields label=password --reveal', '@@'),
        ('<an:20>', 'infisical secrets get RELAY --plain', '@@'),
        ('<an:20>', 'pulumi config get dbPassword', '@@'),
        ('<an:20>', 'pulumi stack output relay --show-secrets', '@@'),
        ('<an:16>', 'argocd admin initial-password -n argocd', '@@\n\n This password must be only used for first time login.'),
        ('<hex:32>', 'sudo cat /var/lib/jenkins/secrets/initialAdminPassword', '@@'),
        ('<an:30>', 'cat ~/.vault-token', '@@'),
        ('<an:30>', 'kubectl create token ci', '@@'),
        ('<an:30>', 'jq -r .client_secret app.json', '@@'),
        ('<an:30>', 'aws configure get aws_secret_access_key', '@@'),
        ('<an:30>', 'curl -s https://vault.example/v1/secret/data/a | jq -r .data.data.relay', '@@'),
        ('<an:30>', 'chamber read -q shop db_password', '@@'),
        ('<an:30>', 'consul kv get shop/api_key', '@@'),
        ('<an:30>', 'echo "${STRIPE_KEY}"', '@@'),
        ('<an:30>', 'head -1 token.txt', '@@'),
        ('<an:30>', "rails runner 'puts Rails.application.credentials.relay'", '@@'),
        ('<an:30>', 'gcloud services api-keys get-key-string abc', 'keyString: @@'),
        ('<an:30>', 'docker swarm join-token -q worker', '@@'),
        ('<an:30>', 'az functionapp keys list -g a -n b', '{\n  "functionKeys": {\n    "default": "@@"\n  }\n}'),
        ('<an:30>', 'python3 -c \'import os; print(os.environ["API_TOKEN"])\'', '@@'),
        ('<an:30>', "kubectl get secret test-db -o go-template='{{.data.a | base64decode}}'", '@@'),
        (None, "aws iam list-access-keys --query 'AccessKeyMetadata[].UserName' --output text", 'deploy2024'),
        (None, "gcloud secrets list --format='value(name)'", 'relay2024\ndb-admin'),
        (None, 'aws secretsmanager describe-secret --secret-id a', '{\n  "ARN": "arn:aws:secretsmanager:eu:1:secret:a-<an:6>",\n  "VersionId": "<uuid>"\n}'),
        (None, 'ssh-keygen -lf deploy.key', '256 SHA256:<an:43> ci (ED25519)'),
        (None, 'ls secrets/', 'relay2024\nsigner'),
        (None, 'openssl x509 -noout -serial -in tls.crt # key', 'serial=<hex:32>'),
        (None, 'vault token lookup -field=accessor', '<an:24>'),
        (None, 'grep -c password app.log', '123456'),
        (None, 'grep -rl token src', 'src/auth2/handler_v2.py\nbuild/a1b2c3d4e5f6/out'),
        (None, 'gcloud secrets versions add a --data-file=a.txt', 'Created version [3] of the secret [a].'),
        (None, 'az keyvault secret show -n a --query id -o tsv', 'https://a.example/secrets/a/<hex:32>'),
        (None, 'az keyvault key show -n a --query key.kid -o tsv', '<hex:32>'),
        (None, 'cat keys/id.pub', '<b64:32>'),
        (None, 'redis-cli get cache_key', '<hex:32>'),
        (None, "jq -r 'keys[]' a.json", '<hex:16>'),
        (None, 'md5 -q token.txt', '<hex:32>'),
        (None, 'make test-tokens', '<hex:40>'),
        (None, 'openssl rsa -in a.key -pubout | base64', '<b64:60>'),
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
        ('<an:20>', 'supabase secrets set RELAY=@@ MODE=live', ''),
        ('<an:20>', 'echo @@ | vercel env add RELAY production --sensitive', ''),
        ('<an:20>', 'netlify env:set RELAY @@ --secret', ''),
        ('<an:20>', 'oc create secret generic a --from-literal="relay=@@" --from-literal=b=c', ''),
        ('<an:20>', 'echo -n "@@" | podman secret create a -', ''),
        ('<an:20>', 'infisical secrets set RELAY=@@ --env prod', ''),
        ('<an:20>', 'credstash put relay @@', ''),
        ('<an:20>', 'echo @@ | pass insert -e shop/relay', ''),
        ('<an:20>', 'drone secret add --repository a/b --name relay --data @@', ''),
        ('<an:20>', 'modal secret create a RELAY=@@', ''),
        ('<an:20>', 'az containerapp secret set -n a -g b --secrets one=plain relay=@@', ''),
        ('<an:20>', 'sst secret set Relay @@ --stage prod', ''),
        ('<an:20>', 'echo @@ | secret-tool store --label=a service relay', ''),
        ('<an:20>', 'vault write secret/shop value=@@', ''),
        ('<an:20>', "printf '%s' @@ | base64 | gh secret set A", ''),
        ('<an:20>', 'az pipelines variable create --name a --value @@ --secret true', ''),
        ('<an:20>', 'oci vault secret create-base64 --secret-name a --secret-content-content @@', ''),
        ('<an:20>', 'npm config set //r.example/:_authToken @@', ''),
        ('<an:20>', 'firebase functions:secrets:set RELAY --data-file - <<EOF\n@@\nEOF', ''),
        ('<an:20>', "Set-Secret -Name relay -Secret '@@'", ''),
        (None, 'kubectl create secret generic app2024 --from-file=a.txt --dry-run=client -o yaml', ''),
        (None, 'gh secret set A --env prod2024 --body "$(cat a)"', ''),
        (None, 'az keyvault secret set --vault-name kv2024a --name db2024 --file a.txt', ''),
        (None, 'az keyvault set-policy -n a --object-id <uuid> --secret-permissions get', ''),
        (None, 'aws secretsmanager create-secret --name a --kms-key-id <uuid> --secret-string file://a.json', ''),
        (None, 'vault kv put -mount=secret shop2024 a=@a.txt', ''),
        (None, 'kubectl create secret generic shop2024', ''),
        (None, 'vault secrets enable -path=kv2024 kv', ''),
        (None, 'gcloud secrets add-iam-policy-binding a --member=user:a@b.example --role=roles/viewer', ''),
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
        ('<an:14>', 'influx -username a -password @@', ''),
        ('<an:14>', 'vsql -U a -w @@', ''),
        ('<an:14>', "crackmapexec smb h -u a -p '@@'", ''),
        ('<an:14>', 'oc login -u a -p @@', ''),
        ('<an:14>', 'asadm -U a -P@@', ''),
        ('<an:14>', 'smbget -U a%@@ smb://h/a', ''),
        ('<an:14>', 'ldapwhoami -x -w@@', ''),
        ('<an:14>', 'zip -e --password @@ a.zip b', ''),
        ('<an:14>', 'zip -rP @@ a.zip b', ''),
        ('<an:14>', 'couchbase-cli server-list -c h \\\n  -u a \\\n  -p @@', ''),
        ('<human>', 'racadm -r h -u root -p @@ getsysinfo', ''),
        ('<an:14>', 'htpasswd -B -b -c f a @@', ''),
        ('<an:14>', 'smbclient //h/a @@ -U a', ''),
        ('<an:14>', 'isql-fb -user a -pass @@', ''),
        (None, 'ps -u a -p 12345', ''),
        (None, 'lsof -u a -p 4242', ''),
        (None, 'nmap -u -p U:53,T:21-25 h', ''),
        (None, 'mvn -U -P release2024 install', ''),
        (None, 'ldapsearch -D cn=a -W uid=ci2024', ''),
        (None, 'zip -r a2024.zip b', ''),
        (None, 'uvicorn -u a -w 4', ''),
        (None, 'docker run -u 1000 -w /src/a1b2c3 -p 80:80/tcp a', ''),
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
        ('<an:18>', 'cat a.json', '{\n  "Environment": [\n    {\n      "Value": "@@",\n      "Type": "PLAINTEXT",\n      "Name": "NPM_TOKEN"\n    }\n  ]\n}'),
        ('<an:18>', 'cat a.py', "run(['tool', '--token', '@@'])"),
        ('<an:18>', 'cat a.yml', 'args: [--db-password, @@, --port, 5]'),
        ('<an:18>', 'cat a.yml', 'args:\n  - "--client-secret"\n  - "@@"'),
        ('<an:18>', 'cat a.json', '{\n  "headers": [\n    [\n      "X-Api-Key",\n      "@@"\n    ]\n  ]\n}'),
        ('<an:18>', 'cat a.json', '[\n  {\n    "attr": "password",\n    "val": "@@"\n  }\n]'),
        ('<an:18>', 'cat a.json', '[\n  {\n    "k": "DB_PASSWORD",\n    "v": "@@"\n  }\n]'),
        ('<an:18>', 'cat a.xml', '<Parameter>\n <Name>ApiToken</Name>\n <Type>x</Type>\n <Value>@@</Value>\n</Parameter>'),
        ('<an:18>', 'cat a.xml', '<arg value="--password"/>\n<arg value="@@"/>'),
        ('<an:18>', 'cat a.json', '[\n  {\n    "Name": "/prod/db/password",\n    "Type": "String",\n    "Value": "@@"\n  }\n]'),
        (None, 'cat a.json', '[\n  {\n    "name": "token_ttl",\n    "value": "<hex:12>"\n  },\n  {\n    "name": "password",\n    "type": "string"\n  },\n  {\n    "value": "<hex:40>"\n  }\n]'),
        (None, 'cat a.json', '["--no-password", "<hex:40>"]'),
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
        ('<an:16>', 'cat a.md', '| Service | User | Password |\n|---|---|---|\n| db | ann | `@@` |'),
        ('<an:16>', 'cat a.csv', 'url,username,password,totp\nhttps://a.example,ann,@@,\nhttps://b.example,b,,'),
        ('<an:16>', 'cat a.html', '<tr><th>User</th><th>Password</th></tr>\n<tr><td>a</td><td>@@</td></tr>'),
        ('<an:16>', './a', 'Name  : ann\nToken : @@'),
        ('<uuid>', './a', 'ID    API KEY                                CREATED\n1     @@   2 days ago'),
        ('<an:16>', 'cat a.csv', '"API Key","@@"'),
        ('<an:16>', './a', 'ClientId  ClientSecret\n--------  ------------\nabc       @@'),
        ('<hex:32>', './a', '+-------+------+\n| Field | Value |\n+--+--+\n| access | a |\n| secret | @@ |'),
        (None, './a', 'NAME   SECRETS   AGE\ndefault  1  5d3h'),
        (None, 'cat a.csv', 'user,password_hash_algo,token_count\na,pbkdf2_sha256,1200'),
        (None, './a', 'NAME  SECRET  READY\nweb   web-tls-7x9k2   True'),
        (None, 'cat a.csv', 'token,count\nword2vec,12\nresnet50,3'),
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
        ('<an:32>', 'cat a.php', "define('NONCE_SALT', '@@');"),
        ('<an:32>', 'cat a.js', "const passwordPepper = '@@';"),
        ('<words>', 'cat a.env', 'DEPLOYER_SEED_PHRASE=@@'),
        ('<b64:33>', 'vault operator unseal @@', ''),
        ('<b64:33>', 'cat a.env', 'VAULT_UNSEAL_KEY_2=@@'),
        ('<uuid>', 'cat a.json', '{"secretId": "@@"}'),
        ('<up:5>-<up:5>', 'cat a.yml', 'mfaRecoveryCode: @@'),
        ('<hex:40>', 'cat a.env', 'SONAR_LOGIN=@@'),
        ('<an:40>', 'cat a.env', 'AOC_SESSION=@@'),
        ('<an:40>', 'bw list --session @@', ''),
        ('<an:20>', 'cat a.env', 'DOCKERHUB_CREDS_PSW=@@'),
        ('<an:16>', 'cat a.yml', 'hashid-salt: @@'),
        ('<b64:24>', 'cat a.ini', 'session = @@'),
        (None, 'cat a.env', 'SESSION_DRIVER=redis\nSESSION_MANAGER=local/host1:@/tmp/.ICE-unix/1234\nTERM_SESSION_ID=<uuid>\nSALT_VERSION=3006.1'),
        (None, 'cat a.yml', 'creds: ~/.aws/creds2\npepper: jalapeno\nrecovery_code_length: 12\nsalt: 2tsp'),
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
        ('<an:24>', 'curl https://hooks.zapier.com/hooks/catch/123456/@@/', ''),
        ('<url:43>', None, 'https://maker.ifttt.example/webhooks/trigger/a/with/key/@@'),
        ('<uuid>', None, 'n8n: http://h:5678/webhook/@@'),
        ('<an:10>/<an:20>', None, 'https://api.example.com/v1/integrations/deploy-hook/prj_<an:20>/@@'),
        ('<an:17>/<an:48>', None, 'https://chat.example/hooks/@@'),
        (None, None, 'https://www.npmjs.com/package/react-hook-form/v/7.51.0'),
        (None, None, 'https://github.com/a/b/settings/hooks/123456789012'),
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
        ('<human>', None, 'ssh in as deploy, the pw is @@'),
        ('<an:12>', None, 'You can sign into Grafana with admin and @@.'),
        ('<an:12>', None, "Try logging in with '@@' instead"),
        ('<human>', None, '@@ should unlock the disk'),
        ('<an:12>', None, 'Credentials: ann@example.org / @@'),
        ('<an:12>', None, 'My new login is ann, @@'),
        ('<an:12>', None, 'Log in to the VPN (user ann, pass @@)'),
        ('<an:12>', None, 'The keychain unlocks with @@'),
        ('<an:12>', None, 'For the admin login use @@'),
        ('<an:12>', None, 'Log into the box, @@ gets you in'),
        ('<an:12>', None, 'to sign in I typed @@ twice'),
        (None, None, 'Log in with SAML2 and check PROJ-1234 on ec2-10-0-0-1.'),
        (None, None, 'Credentials are loaded by boto3 using Python311 and libssl1.1'),
        (None, None, 'Login fails with ERR_SSL_PROTOCOL_ERROR2 and HTTP401 on iPhone15Pro'),
        (None, None, 'Sign in with user deploy2024 please'),
        (None, None, 'The login bug was fixed with <hex:40>'),
    ],
}
# fmt: on


def fill(template, chance):
    """Return the template with random text in each slot.

    <an:20> is 20 letters and digits, and so for each alphabet. <b64:16> encodes 16 bytes.
    """

    def draw(slot):
        """Return random text of the shape and size that a matched slot names."""
        shape = slot[1]
        size = int(slot[2] or 0)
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
    """Yield each of CASES as a dict, with its slots filled from the seed. A look-alike's `secret` is None."""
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
    """Yield a name, an event's kind and its parts, for each shape in which hosts and imports deliver a case."""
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
