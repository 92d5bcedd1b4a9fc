/** Does the work of `see_page`. */
import { ownsUrl } from './command-background.ts';
import type { Background } from './command-background-child.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine, plural } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { lookLines } from './page-findings.ts';
import { type LookSpec, lookAt, saveScreenshot } from './page-look.ts';
import { parseSteps } from './page-steps.ts';
import { listenersOf } from './sys-process-ports.ts';

type Request = Pick<LookSpec, 'path' | 'viewport' | 'env' | 'offline'> & { steps: string[] | undefined };

/** Each `host:port` on which a process of this run listens. */
async function ownHosts({ children }: Background): Promise<string[]> {
  const listeners = await Promise.all(children.map(({ tree, exit }) => (tree && !exit ? listenersOf(tree) : [])));
  return listeners.flat().flatMap(({ host, port }) => [`${host}:${port}`, `localhost:${port}`]);
}

/** Models write a server's address without its scheme, or as the address on which it listens. */
function withScheme(path: string): string {
  return path.replace(
    /^(?:http:\/\/)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(?=:\d)/,
    (_, host) => `http://${host.replace('0.0.0.0', '127.0.0.1')}`,
  );
}

export async function seePage(background: Background, request: Request): Promise<Result<ToolOutput>> {
  const { policy, signal, secrets } = background.commands;
  const { paths, scope } = policy;
  const steps = parseSteps(request.steps ?? []);
  if (!steps.ok) return steps;
  const path = withScheme(request.path);
  const isUrl = /^\w+:\/\//.test(path);
  if (isUrl && !(URL.canParse(path) && (await ownsUrl(background, new URL(path)))))
    return fail(
      'refused',
      `\`${oneLine(path, 120)}\` was not opened: no process of this run listens there. Give a workspace file, or call start_process.`,
    );
  const allowedHosts = isUrl ? await ownHosts(background) : undefined;
  const look = await lookAt({ ...request, paths, scope, signal, path, allowedHosts, steps: steps.value });
  if (!look.ok) return fail(look.kind, `Could not look. ${look.message}`);
  const { findings, limits, png } = look.value;
  const screenshot = saveScreenshot(paths, png);
  const detail = redact(lookLines(look.value).join('\n'), secrets);
  return ok({
    text: screenshot ? `${detail}\n[${screenshot}]` : detail,
    summary: limits.length > 0 && findings.length === 0 ? 'could not fully look' : plural(findings.length, 'finding'),
    detail,
    failed: findings.length > 0 || look.value.steps?.stuck === true,
  });
}
