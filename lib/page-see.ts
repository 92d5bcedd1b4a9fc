/** Does the work of `see_page`. */
import { ownerOfPort, ownPorts } from './command-background.ts';
import type { Background } from './command-background-child.ts';
import type { Env } from './core-env.ts';
import type { EventOf } from './core-event.ts';
import { declined, type Person } from './core-person.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import { type Secret, unguessable } from './core-secret.ts';
import { mask } from './core-secret-mask.ts';
import { oneLine, plural } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { hostsAt, isAddress, loopbackUrl, routeOf } from './page-address.ts';
import { lookLines } from './page-findings.ts';
import { type LookSpec, lookAt, saveScreenshot } from './page-look.ts';
import { parseSteps } from './page-steps.ts';
import { holdsAnything, keptStorage } from './page-storage.ts';
import { healthIn, type Visit } from './page-visit.ts';
import { listenersOf } from './sys-process-ports.ts';
import { portOf } from './sys-proxy.ts';

/** What `see_page` may use in this run. */
export interface PageContext {
  background: Background;
  env: Env;
  offline: boolean;
  /** The ports of the local servers that the user has named so far. */
  namedPorts(): number[];
  /** Ends the refusal of an address, for a model that has neither start_process nor fetch_url. */
  addressAdvice?: string;
  person?: Person | undefined;
  /** The model takes pictures. */
  sees?: boolean | undefined;
}

interface Request extends Pick<LookSpec, 'path' | 'viewport'> {
  steps: string[] | undefined;
  screenshot: boolean | undefined;
  fresh: boolean | undefined;
}

const STORAGE_KEPT = 'Cookies and storage are kept from earlier looks; `fresh` drops them.';

/** The ports to which the person has said "always". */
const approvedPorts = (): Set<number> => new Set();

async function allowedHosts({ background, namedPorts }: PageContext): Promise<string[]> {
  const { children, commands } = background;
  const direct = await Promise.all(children.map(({ tree, exit }) => (tree && !exit ? listenersOf(tree) : [])));
  const own = [...direct.flat(), ...(await ownPorts(background))].map(({ port }) => port);
  return [...own, ...namedPorts(), ...commands.policy.scope.once(approvedPorts)].flatMap(hostsAt);
}

/** Gives the hosts that the page may use, once its own is known to be among them. */
async function admit(context: PageContext, url: URL): Promise<Result<string[]>> {
  const { person, background, addressAdvice = 'Give a workspace file, or call start_process.' } = context;
  const port = portOf(url);
  const allowed = await allowedHosts(context);
  if (allowed.includes(`localhost:${port}`)) return ok(allowed);
  const shown = oneLine(url.href, 120);
  if (!person)
    return fail(
      'refused',
      `\`${shown}\` was not opened: no process of this run listens there, and the user did not name it. ${addressAdvice}`,
    );
  const answer = await person.approve({
    about: 'other',
    question: `Open ${shown} in a browser?`,
    why: 'This run did not start that server. The model can read its pages, and click and type in them.',
    always: `and allow port ${port} for this session`,
  });
  if (answer.choice === 'no')
    return declined(`opening \`${shown}\``, answer.correction, 'Do not try to reach it another way.');
  if (answer.choice === 'always') background.commands.policy.scope.once(approvedPorts).add(port);
  return ok([...allowed, ...hostsAt(port)]);
}

/** Absent for a look that shows nothing either way. A page whose only errors follow from missing data has no fault. */
function sightingOf(seen: Visit, steps: string[]): Pick<EventOf<'page'>, 'steps' | 'fault'> | undefined {
  const { faults, doubt, hasAllCode } = healthIn(seen, steps.length);
  const fault = faults.find(({ step }) => step === undefined) ?? faults[0];
  if (fault) return { steps: steps.slice(0, (fault.step ?? -1) + 1), fault: fault.text };
  const takenCount = (seen.steps?.lines.length ?? 0) - Number(seen.steps?.stuck ?? false);
  return hasAllCode || !doubt ? { steps: steps.slice(0, takenCount), fault: null } : undefined;
}

/** The picture for the conversation, or else why there is none. */
function pictureOf({ png, text = '' }: Visit, sees: boolean, secrets: readonly Secret[]): Result<string> {
  if (!png) return fail('none', 'No picture could be taken.');
  if (!sees)
    return fail('blind', 'This model takes no pictures. If you have read_image, it can describe the saved one.');
  if (mask(text, unguessable(secrets)) !== text)
    return fail('secret', 'The page shows a key, so its picture is withheld.');
  return ok(`data:image/png;base64,${png}`);
}

function report({ background, sees = false }: PageContext, seen: Visit, wantsPicture: boolean): ToolOutput {
  const { policy, secrets } = background.commands;
  const { findings, limits, png, steps } = seen;
  const saved = saveScreenshot(policy.paths, png);
  const picture = wantsPicture ? pictureOf(seen, sees, secrets) : undefined;
  const lines = [...lookLines(seen), ...(picture && !picture.ok ? [picture.message] : [])];
  const detail = redact(lines.join('\n'), secrets);
  return {
    text: saved ? `${detail}\n[${saved}]` : detail,
    summary: limits.length > 0 && findings.length === 0 ? 'could not fully look' : plural(findings.length, 'finding'),
    detail,
    failed: findings.length > 0 || steps?.stuck === true,
    picture: picture?.ok ? picture.value : undefined,
  };
}

async function seeFile({ background }: PageContext, spec: LookSpec, steps: string[]): Promise<Result<Visit>> {
  const { log, secrets } = background.commands;
  const seen = await lookAt(spec);
  const sighting = seen.ok ? sightingOf(seen.value, steps) : undefined;
  // How a file loads is judged elsewhere, since it may be a template or need a build.
  if (sighting && sighting.steps.length > 0) {
    const place = spec.paths.resolve(spec.path, 'read');
    const page = place.ok ? place.value.path : spec.path;
    log.add({ type: 'page', page, steps: sighting.steps, fault: sighting.fault && redact(sighting.fault, secrets) });
  }
  return seen;
}

async function seeServer(context: PageContext, spec: LookSpec, request: Request): Promise<Result<Visit>> {
  const { log, secrets } = context.background.commands;
  const { addressAdvice = 'fetch_url reads a public page.' } = context;
  const url = loopbackUrl(spec.path);
  if (!url)
    return fail(
      'refused',
      `\`${oneLine(spec.path, 120)}\` was not opened: the browser reaches only servers on this machine. ${addressAdvice}`,
    );
  const hosts = await admit(context, url);
  if (!hosts.ok) return hosts;
  const port = portOf(url);
  const kept = keptStorage(spec.scope);
  if (request.fresh) kept.delete(port);
  const storage = kept.get(port);
  const command = await ownerOfPort(context.background, port);
  const seen = await lookAt({ ...spec, path: url.href, allowedHosts: hosts.value, storage });
  if (!seen.ok) return seen;
  if (seen.value.storage) kept.set(port, seen.value.storage);
  const sighting = sightingOf(seen.value, request.steps ?? []);
  if (sighting) {
    const fault = sighting.fault && redact(sighting.fault, secrets);
    log.add({ type: 'page', page: routeOf(url), server: { port, command }, steps: sighting.steps, fault });
  }
  return holdsAnything(storage) ? ok({ ...seen.value, notes: [...seen.value.notes, STORAGE_KEPT] }) : seen;
}

export async function seePage(context: PageContext, request: Request): Promise<Result<ToolOutput>> {
  const { env, offline, background } = context;
  const { policy, signal } = background.commands;
  const { path, viewport, steps: written = [], screenshot = false } = request;
  const steps = parseSteps(written);
  if (!steps.ok) return steps;
  const spec = { paths: policy.paths, scope: policy.scope, env, offline, signal, path, viewport, steps: steps.value };
  const seen = await (isAddress(path) ? seeServer(context, spec, request) : seeFile(context, spec, written));
  if (seen.ok) return ok(report(context, seen.value, screenshot));
  return seen.kind === 'refused' || seen.kind === 'declined'
    ? seen
    : fail(seen.kind, `Could not look. ${seen.message}`);
}
