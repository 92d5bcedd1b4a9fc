/**
 * How each agent is pointed at the scripted model, and what its own tools for reading, editing and running are called.
 * Each keeps its defaults, but for updates, telemetry and leave to edit files and run the tests without asking.
 */
import { join } from 'node:path';

const codexExec = (tool, input) => ['exec', `text(await tools.${tool}(${JSON.stringify(input)}))`];

export const ACUVO = {
  name: 'acuvo',
  wire: 'chat',
  setup: (origin) => ({ args: ['--base-url', `${origin}/v1`, '--model', 'instant', '--max-rounds', '64'] }),
  read: ({ path }) => ['read_file', { path }],
  edit: ({ path, from, to }) => ['edit_file', { path, old_string: from, new_string: to }],
  run: ({ command }) => ['run_command', { command }],
};

export const PEERS = [
  {
    name: 'Claude Code',
    npm: '@anthropic-ai/claude-code',
    bin: 'claude',
    hook: 'claude',
    wire: 'messages',
    setup: (origin) => ({
      args: ['--allowedTools', 'Read,Edit,Bash(npm test)', '-p'],
      env: {
        ANTHROPIC_API_KEY: 'sk-ant-fake',
        ANTHROPIC_BASE_URL: origin,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      },
    }),
    read: ({ path }, cwd) => ['Read', { file_path: join(cwd, path) }],
    edit: ({ path, from, to }, cwd) => ['Edit', { file_path: join(cwd, path), old_string: from, new_string: to }],
    run: ({ command }) => ['Bash', { command }],
  },
  {
    name: 'Codex',
    npm: '@openai/codex',
    bin: 'codex',
    hook: 'codex',
    wire: 'responses',
    setup: (origin) => ({
      args: ['exec', '-s', 'workspace-write'],
      env: { SCRIPTED_KEY: 'sk-fake' },
      files: {
        '.codex/config.toml': `model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
[model_providers.scripted]
name = "scripted"
base_url = "${origin}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
`,
      },
    }),
    read: ({ path }) => codexExec('exec_command', { cmd: `cat ${path}` }),
    edit: ({ path, from, to }) =>
      codexExec('apply_patch', `*** Begin Patch\n*** Update File: ${path}\n@@\n-${from}\n+${to}\n*** End Patch`),
    run: ({ command }) => codexExec('exec_command', { cmd: command, yield_time_ms: 30_000 }),
  },
  {
    name: 'pi',
    npm: '@mariozechner/pi-coding-agent',
    bin: 'pi',
    wire: 'chat',
    setup: (origin) => ({
      args: ['--provider', 'scripted', '--model', 'instant', '-p'],
      env: { PI_OFFLINE: '1' },
      files: {
        '.pi/agent/models.json': {
          providers: {
            scripted: {
              baseUrl: `${origin}/v1`,
              api: 'openai-completions',
              apiKey: 'sk-fake',
              models: [{ id: 'instant' }],
            },
          },
        },
      },
    }),
    read: ({ path }) => ['read', { path }],
    edit: ({ path, from, to }) => ['edit', { path, edits: [{ oldText: from, newText: to }] }],
    run: ({ command }) => ['bash', { command }],
  },
  {
    name: 'opencode',
    npm: 'opencode-ai',
    bin: 'opencode',
    wire: 'chat',
    setup: (origin) => ({
      args: ['run'],
      env: {
        OPENCODE_DISABLE_MODELS_FETCH: '1',
        OPENCODE_DISABLE_AUTOUPDATE: '1',
        OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
      },
      files: {
        '.config/opencode/opencode.json': {
          model: 'scripted/instant',
          share: 'disabled',
          enabled_providers: ['scripted'],
          provider: {
            scripted: {
              npm: '@ai-sdk/openai-compatible',
              options: { baseURL: `${origin}/v1`, apiKey: 'sk-fake' },
              models: { instant: {} },
            },
          },
        },
      },
    }),
    read: ({ path }, cwd) => ['read', { filePath: join(cwd, path) }],
    edit: ({ path, from, to }, cwd) => ['edit', { filePath: join(cwd, path), oldString: from, newString: to }],
    run: ({ command }) => ['bash', { command, description: 'Runs the tests' }],
  },
];
