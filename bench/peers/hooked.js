/** Puts the gate behind a peer as its user would: `acuvo install-hook`, and then whatever consent the peer asks for. */
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { bundlePath } from '../../test/support/acuvo.js';
import { writeFiles } from '../../test/support/folder.js';
import { isolated, launch } from './play.js';

const CODEX_CONFIG = '.codex/config.toml';

/** Asks Codex for the project's hooks, each with the hash by which it is trusted. */
async function listCodexHooks(agent, cwd) {
  const [program] = agent.command;
  const server = spawn(program, ['app-server'], { ...isolated(agent, cwd), stdio: ['pipe', 'pipe', 'ignore'] });
  const send = (message) => server.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: 1, method: 'initialize', params: { clientInfo: { name: 'bench', version: '1' } } });
  for await (const line of createInterface({ input: server.stdout })) {
    const { id, result, error } = JSON.parse(line);
    if (id === 1) send({ id: 2, method: 'hooks/list', params: { cwds: [cwd] } });
    if (id !== 2) continue;
    server.stdin.end();
    if (error) throw new Error(`Codex did not list its hooks: ${error.message}`);
    return result.data.flatMap(({ hooks }) => hooks);
  }
  throw new Error('Codex ended before it listed its hooks.');
}

function withCodexConfig(agent, more) {
  function setup(origin) {
    const own = agent.setup(origin);
    return { ...own, files: { [CODEX_CONFIG]: own.files[CODEX_CONFIG] + more } };
  }
  return { ...agent, setup };
}

/** Writes what Codex stores when its user trusts the folder, and then the hooks in `/hooks`. */
async function trustedByCodex(agent, cwd) {
  const inProject = withCodexConfig(agent, `[projects.${JSON.stringify(cwd)}]\ntrust_level = "trusted"\n`);
  writeFiles(agent.home, inProject.setup('http://127.0.0.1').files);
  const hooks = await listCodexHooks(agent, cwd);
  const entry = ({ key, currentHash }) => `[hooks.state.${JSON.stringify(key)}]\ntrusted_hash = "${currentHash}"\n`;
  return withCodexConfig(inProject, hooks.map(entry).join(''));
}

/** Gives the agent to play in `cwd`. */
export async function withHook(agent, cwd) {
  const acuvo = { name: 'acuvo', command: [process.execPath, bundlePath], home: agent.home };
  const { code, output } = await launch(acuvo, ['install-hook', agent.hook], { cwd });
  if (code !== 0) throw new Error(`install-hook ${agent.hook} exited ${code}: ${output}`);
  return agent.hook === 'codex' ? trustedByCodex(agent, cwd) : agent;
}
