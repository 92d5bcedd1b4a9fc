/** Where people and their tools keep keys and logins. Paths have `/`, and case is ignored. */

const listOf = (text: string): string[] => text.trim().split(/\s+/);

const ENV_NAMES = [
  /^\.env/,
  /\.env$/,
  // Such as `api.env.staging`, but not `jest.env.js`.
  /\.env\.(?!(?:[cm]?[jt]sx?|json|ya?ml|py|rb|go|rs|php|sh|mdx?|html|vue)$)[^.]+$/,
  /^env(?:\.(?:local|dev|development|test|staging|prod|production|secrets?))+$/,
  /^(?:cypress\.env|local\.settings)\.json$/,
  /^\.(?:flaskenv|renviron|secrets?|dev\.vars(?:\..+)?)$/,
];
const TEMPLATE_WORD = /(?:examples?|samples?|template|tmpl|tpl|dist|schema|skel)/.source;
/** The word ends the name, or stands right before `.env`. So `.env.dist.local` is no template. */
const TEMPLATE_NAME = new RegExp(`[._-]${TEMPLATE_WORD}(?:\\.(?:txt|json))?$|(?:^|[._-])${TEMPLATE_WORD}\\.env$`);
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
  /(?:accesskeys|credentials|rootkey)\.csv$/,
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

/**
 * Files that people edit and that may also hold a key. Tools open them, with their secrets hidden.
 * - `settings`: a secret is known by its name.
 * - `servers`: it may also stand in a list of arguments or in an address.
 * - `unsure`: the same name is used for translations and design tokens.
 * - `template`: an example of an env file, whose values are stand-ins unless a real key has slipped in.
 */
export type MixedKind = 'settings' | 'servers' | 'unsure' | 'template';
const MIXED_FILES: Record<Exclude<MixedKind, 'template'>, RegExp[]> = {
  settings: [
    /\.tfvars(?:\.json)?$/,
    /^(?:\.yarnrc(?:\.yml)?|\.?bunfig\.toml|nuget\.config|pip\.conf|gradle\.properties|\.aider\.conf\.yml)$/,
    /^(?:\.(?:bashrc|bash_profile|profile|zshrc|zshenv|zprofile|gitconfig)(?:\.local)?)$/,
  ],
  servers: [/^\.?mcp(?:[_-](?:config|settings))?\.json$/, /^claude_desktop_config\.json$/],
  unsure: [/^(?:auth|tokens?)\.json$/],
};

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

/** Under `~/Library/Application Support`: browsers' profiles, and tools that keep their logins there on macOS. */
const MAC_APP_LOGINS = listOf(`
  Google/Chrome Chromium BraveSoftware Firefox Arc Vivaldi com.operasoftware.Opera 1Password Bitwarden
  com.vercel.cli doctl glab-cli ngrok sops/age pypoetry/auth.toml Code/User/globalStorage Cursor/User/globalStorage
`);
const MAC_LOGINS = [
  ...[...MAC_APP_LOGINS, 'Microsoft Edge'].map((name) => `Library/Application Support/${name}`),
  ...listOf('Cookies HTTPStorages Safari Mail Messages Containers Preferences/netlify').map(
    (name) => `Library/${name}`,
  ),
  'Library/Group Containers',
  // The sockets and keys of the virtual machines in which Docker runs.
  ...listOf('.colima .lima .orbstack/run .orbstack/ssh .rd/docker.sock .local/share/containers/podman/machine'),
  ...listOf('.zsh_sessions .bash_sessions'),
];
/** Under the home folder: logins, and what else is as private. */
export const HOME_LOGINS = listOf(`
  .ssh .gnupg .netrc .git-credentials .pgpass .my.cnf .mylogin.cnf .vault-token .password-store .authinfo
  .aws .azure .kube .docker .oci .s3cfg .boto .databrickscfg .terraformrc .terraform.d/credentials.tfrc.json
  .pulumi/credentials.json .fly/config.yml .netlify/config.json .railway .wrangler/config .sentryclirc .kaggle
  .cache/huggingface/token .cache/huggingface/stored_tokens .huggingface .ollama/id_ed25519
  .claude.json .gemini/oauth_creds.json .local/share/opencode/auth.json .local/share/com.vercel.cli
  .bash_history .zsh_history .python_history .node_repl_history .psql_history .mysql_history
  .local/share/fish/fish_history .mozilla .thunderbird .local/share/keyrings Library/Keychains
`).concat(MAC_LOGINS);
/** The same under the folder for settings, which is usually `~/.config`. */
export const CONFIG_LOGINS = listOf(`
  gh hub glab-cli gcloud git/credentials op rclone doctl hcloud heroku netlify stripe ngrok sops/age github-copilot
  configstore/firebase-tools.json containers/auth.json google-chrome chromium BraveSoftware microsoft-edge
`);
/** In the hidden folders of the home folder, a data file with such a name is some tool's login. */
const LOGIN_NAME = /(?:auth(?!or)|cred|token(?!iz)|secret|passw|cookie|login|history|api_?key)[^./]*(?:\.(\w+))?$/;
const DATA_ENDINGS = new Set(listOf('json jsonl yml yaml toml ini cfg conf xml txt db sqlite'));
/** Any tool may keep a login among its settings, so at home these are closed unless they are known to be harmless. */
const SETTINGS_NAME = /\.(?:jsonc?|ya?ml|toml|ini|cfg|cnf|conf|config|xml|properties|plist|db|sqlite3?)$|rc$|^config$/;
/** Shells, editors, terminals and desktops, by the first word of the name in the home folder or in `.config`. */
const OPEN_DOTFILES = new Set(
  listOf(`
    bash bashrc zsh zshrc kshrc cshrc tcshrc fish nushell inputrc starship oh dotfiles git gitconfig prettierrc eslintrc
    vim vimrc gvimrc ideavimrc nvim emacs doom nano nanorc helix micro zed code vscode
    tmux screenrc zellij alacritty kitty wezterm ghostty foot i3 sway hypr waybar xinitrc
  `),
);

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
const MIXED_NAMES = Object.entries(MIXED_FILES).map(([kind, names]) => ({
  kind: kind as MixedKind,
  pattern: new RegExp(anyOf(names)),
}));

function isEnvTemplate(name: string): boolean {
  if (!TEMPLATE_NAME.test(name)) return false;
  const original = name.replace(TEMPLATE_NAME, '');
  return original === 'env' || ENV_NAME.test(name) || ENV_NAME.test(original);
}

const isEnvName = (name: string): boolean => ENV_NAME.test(name) && !isEnvTemplate(name);

function isCredentialName(name: string): boolean {
  const dot = name.lastIndexOf('.');
  if (CREDENTIAL_NAMES.has(name) || (dot >= 0 && CREDENTIAL_ENDINGS.has(name.slice(dot + 1)))) return true;
  return isEnvName(name) || CREDENTIAL_SHAPE.test(name);
}

/** An env file or a copy of one. */
export function isEnvFile(path: string): boolean {
  const lower = path.toLowerCase();
  return IN_ENV_FOLDER.test(lower) || isOrCopies(lower.slice(lower.lastIndexOf('/') + 1), isEnvName);
}

export function holdsValues(name: string): boolean {
  return mixedKindOf(name) === 'template' || !WITHOUT_VALUES.test(name.toLowerCase());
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

export function mixedKindOf(path: string): MixedKind | undefined {
  if (ORDINARY_ENDINGS.has(path.slice(path.lastIndexOf('.') + 1))) return undefined;
  const name = path.slice(path.lastIndexOf('/') + 1).toLowerCase();
  if (isEnvTemplate(name)) return 'template';
  return MIXED_NAMES.find(({ pattern }) => pattern.test(name))?.kind;
}

export function mayHoldSecrets(path: string): boolean {
  return isCredentialFile(path) || mixedKindOf(path) !== undefined;
}

/** The settings of a program that is no shell or editor. `path` starts from the home folder. */
export function isToolSettings(path: string): boolean {
  if (!/^(?:\.|Library\/|AppData\/)/.test(path) || path === '.config') return false;
  const lower = path.toLowerCase();
  const program = /^(?:\.config\/|\.)([a-z\d]+)/.exec(lower)?.[1] ?? '';
  const name = lower.slice(lower.lastIndexOf('/') + 1);
  return !OPEN_DOTFILES.has(program) && name !== 'src' && isOrCopies(name, (each) => SETTINGS_NAME.test(each));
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

/** Hidden files that must read as empty, since a tool that cannot open them does not start, as Yarn 1 does not. */
export const READ_AS_EMPTY: readonly string[] = ['.npmrc', '.yarnrc'];
