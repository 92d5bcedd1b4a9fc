/** What Playwright MCP hands a model for one page. */
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { folder } from '../../test/support/folder.js';

export async function openPlaywright(cli, browser) {
  const flags = [
    '--headless',
    '--isolated',
    '--no-sandbox',
    '--allow-unrestricted-file-access',
    '--viewport-size=1280x800',
  ];
  const env = { PATH: process.env.PATH, HOME: folder() };
  const child = spawn(process.execPath, [cli, ...flags, `--executable-path=${browser}`], {
    cwd: folder(),
    env,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let id = 0;
  async function ask(method, params) {
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: ++id, method, params })}\n`);
    for (;;) {
      const reply = JSON.parse((await lines.next()).value);
      if (reply.id !== id) continue;
      if (reply.error || reply.result.isError) throw new Error(JSON.stringify(reply));
      return reply.result;
    }
  }
  await ask('initialize', {
    protocolVersion: '2025-06-18',
    capabilities: {},
    clientInfo: { name: 'bench', version: '1' },
  });
  const call = async (name, args = {}) => (await ask('tools/call', { name, arguments: args })).content;
  return {
    close: () => child.stdin.end(),
    /** A picture is counted as Anthropic documents it: one token for 750 pixels. */
    async look(url) {
      await call('browser_navigate', { url });
      const snapshot = (await call('browser_snapshot')).map(({ text }) => text).join('\n');
      const image = (await call('browser_take_screenshot', { type: 'png' })).find(({ type }) => type === 'image');
      const png = Buffer.from(image.data, 'base64');
      return { snapshot, pictureTokens: (png.readUInt32BE(16) * png.readUInt32BE(20)) / 750 };
    },
  };
}
