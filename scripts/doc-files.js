/** The reference's tables of stored files. The names are those that the code opens; only the meanings are written here. */
import { code, subsection, table } from './doc-markdown.js';
import { declaration, described, found, source } from './doc-source.js';

const HOME_FILES = {
  'config.json': 'your [settings](#config-keys)',
  'policy.json': "an administrator's [limits](#policy-keys)",
  'mcp.json': 'your MCP servers',
  'hooks.json': 'your hooks',
  'credentials.json': 'your saved token and keys, as plain text',
  'mcp-logins': 'your logins to MCP servers, as plain text',
  'trust.json': 'hashes of what you trust, for each repository',
  'prefixes.json': 'the programs and subcommands that you always allow, for each project',
  'approvals.json': 'the commands that you always allow word for word, for each project',
  'history.jsonl': 'the messages that you sent in sessions, with recognised keys masked',
  'other-agents': "where other agents' sessions started, with copies of the files that were uncommitted then",
  cache: 'the lists of models and engines, and green test results; safe to delete',
};

const PROJECT_FILES = {
  'config.json': "the project's [settings](#config-keys)",
  'commands.json': '`{ "presets": [...] }`, in place of those that [markers](reference-ecosystems.md#presets) turn on',
  'acceptance.json': '`{ "commands": [...] }`, which must all pass',
  'mcp.json': 'MCP servers, once trusted',
  'hooks.json': 'hooks, once trusted',
  'steer.txt': 'your words for the next round of a run; deleted as it is read',
};

const RECORDS = {
  sessions: 'the whole of each conversation',
  checkpoints:
    'earlier contents of changed files; during a command a copy of the tree, `.env` and denied files included',
  undone: 'copies of files that were taken back or replaced outside a checkpoint',
  audit: 'one redacted line for each run',
  running: 'the draft of that line, while the run lasts',
  output: 'long output of commands',
  pages: 'screenshots',
  board: 'the tasks for `--claim`',
  leases: 'which run holds which path',
  tasks: 'the state, spend and edits of each task of a list',
  results: 'the patches and results of `--tasks`',
  voice: 'spoken verdicts',
  memory: 'remembered facts; not hidden from git',
};

const PROMPT_FOLDERS = { skills: 'skills', commands: 'saved prompts, for `/NAME`', agents: 'roles for helpers' };

const asPath = (name) => code(name.includes('.') ? name : `${name}/`);
const fileTable = (rows) =>
  table(
    ['Path', 'Holds'],
    rows.map(([name, holds]) => [asPath(name), holds]),
  );
const checked = (meanings, names) => described(meanings, names, 'doc-files.js');

export function fileTables() {
  const consents = found(declaration('config-consent', 'ConsentFile').body, /'(.+?)'/g);
  const inHome = [...found(source, /acuvoHome\([\w.]+\), '([\w.-]+)/g), ...consents];
  const inProject = found(source, /'\.acuvo\/(\w+\.(?:json|txt))'/g);
  const records = found(
    source,
    /\b(?:(?:storeFolder|storePath|withStore)\([\w.]+, |(?:makeFolder|folderOf)\()'(\w+)'/g,
  );
  return [
    subsection(
      'In your Acuvo home',
      'That is `$ACUVO_HOME`, or else `$XDG_CONFIG_HOME/acuvo`, or else `~/.acuvo/`.',
      fileTable([...checked(HOME_FILES, inHome), ...Object.entries(PROMPT_FOLDERS)]),
    ),
    subsection(
      "In the project's `.acuvo/`",
      fileTable([...checked(PROJECT_FILES, inProject), ...Object.entries(PROMPT_FOLDERS)]),
    ),
    subsection("Records in the project's `.acuvo/`", fileTable(checked(RECORDS, records))),
  ];
}
