/** Where people and their tools keep keys and logins. Paths have `/`, and case is ignored. */

const listOf = (text: string): string[] => text.trim().split(/\s+/);

const ENV_NAMES = [
  /^\.env/,
  /\.env$/,
  // Such as `api.env.staging`, but not `jest.env.js`.
  /\.env\.(?!(?:[cm]?[jt]sx?|json|ya?ml|py|rb|go|rs|php|sh|mdx?|html|vue)$)[^.]+$/,
  /^env\.(?:local|dev|development|test|staging|prod|production|secrets?)$/,
  /^\.(?:flaskenv|renviron|secrets?|dev\.vars(?:\..+)?)$/,
];
/** Such as `.envs/.production/.postgres`. */
const IN_ENV_FOLDER = /(?:^|\/)\.(?:envs|env\.d)\/(?:[^/]+\/)?\.?[^./]+$/;
/** Templates, code and typed commands: what they give to a name is no secret's value. */
const WITHOUT_VALUES = /[._-](?:example|sample|template|tpl|dist|schema)\b|\.[cm]?[jt]s$|history$|^known_hosts/;

const CREDENTIAL_NAMES = new Set(
  listOf(`
    .netrc _netrc .npmrc .pypirc .pgpass pgpass.conf .htpasswd .git-credentials .vault-token .vault_pass .vault-pass
    .my.cnf .mylogin.cnf .s3cfg .boto .dockercfg .terraformrc .sentryclirc .databrickscfg .authinfo .claude.json
    credentials.json .credentials.json credentials.toml credentials.csv credentials.tfrc.json oauth_creds.json
    application_default_credentials.json secrets.json secrets.toml .secrets.toml terraform.tfvars kubeconfig
  `),
);
const CREDENTIAL_ENDINGS = new Set(listOf('pem key p8 p12 pfx jks keystore ppk kdbx keytab ovpn tfstate kubeconfig'));
const CREDENTIAL_SHAPES = [
  /^id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][^.]*)?$/,
  /^\.\w+[_-]history$/,
  /(?:^client_secret|service[_-]?account[_-]?key|^service[_-]?account(?=\.)|firebase-adminsdk).*\.json$/,
  /secrets?(?:\.auto)?\.tfvars$/,
];
/** Those that are known only together with their folder. */
const CREDENTIAL_PATHS = [
  /\.git\/config/,
  /\.docker\/config\.json|\.kube\/config|gh\/hosts\.yml|containers\/auth\.json/,
  /\.m2\/settings(?:-security)?\.xml|\.gradle\/gradle\.properties|\.bundle\/config/,
  /\.[\w.-]+\/(?:credentials|auth\.json|auth\.toml)/,
  // A chart's or a workflow's file of this name holds no values.
  /(?<!templates\/|workflows\/|tasks\/)secrets\.ya?ml/,
];
const CREDENTIAL_FOLDER = /(?:^|\/)\.(?:ssh|aws|gnupg|secrets)(?:\/|$)/;

/** Nearly every file of a large project has one of these endings, so asking this first keeps a walk quick. */
const ORDINARY_ENDINGS = new Set(
  listOf('js jsx mjs cjs ts tsx py go rs java kt rb php c h cc cpp cs swift md mdx html css scss vue png jpg svg'),
);

/** What a person or an editor adds to the name of a copy: at its end, or before its ending. */
const COPY_MARKS = [
  /[._ -]+(?:bak|bkp?|backup|old|orig|original|save|saved|copy|prev|new|te?mp|\d[\d_t-]*)(?=(?:\.[a-z]+)?$)/,
  / ?\(\d+\)(?=(?:\.[a-z]+)?$)/,
  /^#|[#~]$/,
];
const SWAP_FILE = /^\.(.+)\.sw[a-p]$/;
const MAX_COPY_MARKS = 4;

/** Under the home folder: logins, and what else is as private. */
export const HOME_LOGINS = listOf(`
  .ssh .gnupg .netrc .git-credentials .pgpass .my.cnf .mylogin.cnf .vault-token .password-store .authinfo
  .aws .azure .kube .docker .oci .s3cfg .boto .databrickscfg .terraformrc .terraform.d/credentials.tfrc.json
  .pulumi/credentials.json .fly/config.yml .netlify/config.json .railway .wrangler/config .sentryclirc .kaggle
  .cache/huggingface/token .cache/huggingface/stored_tokens .huggingface .ollama/id_ed25519
  .claude.json .gemini/oauth_creds.json .local/share/opencode/auth.json .local/share/com.vercel.cli
  .bash_history .zsh_history .python_history .node_repl_history .psql_history .mysql_history
  .local/share/fish/fish_history .mozilla .thunderbird .local/share/keyrings Library/Keychains
`);
/** The same under the folder for settings, which is usually `~/.config`. */
export const CONFIG_LOGINS = listOf(`
  gh hub glab-cli gcloud git/credentials op rclone doctl hcloud heroku netlify stripe ngrok sops/age github-copilot
  configstore/firebase-tools.json containers/auth.json google-chrome chromium BraveSoftware microsoft-edge
`);
/** In the hidden folders of the home folder, a data file with such a name is some tool's login. */
const LOGIN_NAME = /(?:auth(?!or)|cred|token(?!iz)|secret|passw|cookie|login|history|api_?key)[^./]*(?:\.(\w+))?$/;
const DATA_ENDINGS = new Set(listOf('json jsonl yml yaml toml ini cfg conf xml txt db sqlite'));

function withoutCopyMark(name: string): string {
  const mark = COPY_MARKS.find((each) => each.test(name));
  return mark ? name.replace(mark, '') : name.replace(SWAP_FILE, '$1');
}

/** Whether `isWanted` holds for the name, or for that of a file of which this would be a copy. */
function isOrCopies(name: string, isWanted: (name: string) => boolean): boolean {
  let current = name;
  for (let count = 0; count <= MAX_COPY_MARKS; count++) {
    if (isWanted(current)) return true;
    const original = withoutCopyMark(current);
    if (original === current) return SWAP_FILE.test(name) && isWanted(`.${current}`);
    current = original;
  }
  return false;
}

const anyOf = (patterns: RegExp[]): string => patterns.map(({ source }) => source).join('|');
const ENV_NAME = new RegExp(anyOf(ENV_NAMES));
const CREDENTIAL_SHAPE = new RegExp(anyOf(CREDENTIAL_SHAPES));
const CREDENTIAL_PATH = new RegExp(`(?:^|/)(?:${anyOf(CREDENTIAL_PATHS)})$`);

function isCredentialName(name: string): boolean {
  const dot = name.lastIndexOf('.');
  if (CREDENTIAL_NAMES.has(name) || (dot >= 0 && CREDENTIAL_ENDINGS.has(name.slice(dot + 1)))) return true;
  return ENV_NAME.test(name) || CREDENTIAL_SHAPE.test(name);
}

/** An env file or a copy of one. */
export function isEnvFile(path: string): boolean {
  const lower = path.toLowerCase();
  return (
    IN_ENV_FOLDER.test(lower) || isOrCopies(lower.slice(lower.lastIndexOf('/') + 1), (name) => ENV_NAME.test(name))
  );
}

export function holdsValues(name: string): boolean {
  return !WITHOUT_VALUES.test(name.toLowerCase());
}

/** Env files are among these. `above` is the name of the folder from which `path` starts. */
export function isCredentialFile(path: string, above = ''): boolean {
  const hasHiddenName = path.startsWith('.') || path.includes('/.');
  if (!hasHiddenName && ORDINARY_ENDINGS.has(path.slice(path.lastIndexOf('.') + 1))) return false;
  const lower = path.toLowerCase();
  if (CREDENTIAL_FOLDER.test(lower) || IN_ENV_FOLDER.test(lower)) return true;
  const slash = lower.lastIndexOf('/');
  const folder = slash < 0 ? above.toLowerCase() : lower.slice(lower.lastIndexOf('/', slash - 1) + 1, slash);
  const isCredential = (name: string): boolean => isCredentialName(name) || CREDENTIAL_PATH.test(`${folder}/${name}`);
  return isOrCopies(lower.slice(slash + 1), isCredential);
}

/** `path` starts from the home folder. */
export function isHomeLogin(path: string): boolean {
  if (!/^(?:\.|Library\/)/.test(path)) return false;
  const isUnder = (login: string): boolean => `${path}/`.startsWith(`${login}/`);
  if (HOME_LOGINS.some(isUnder) || CONFIG_LOGINS.some((login) => isUnder(`.config/${login}`))) return true;
  if (/(?:^|\/)(?:skills|memory|agents)\//.test(path)) return false;
  return isOrCopies(path.slice(path.lastIndexOf('/') + 1).toLowerCase(), (name) => {
    const match = LOGIN_NAME.exec(name);
    return match !== null && (match[1] === undefined || DATA_ENDINGS.has(match[1]));
  });
}
