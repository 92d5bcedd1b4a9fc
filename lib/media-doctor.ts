/** What `--doctor` says about the media services and tools. It sends no secret and spends nothing. */
import type { DoctorCheck } from './core-doctor.ts';
import type { Env } from './core-env.ts';
import {
  EDIT_ENDPOINTS,
  type Engine,
  EXPAND_ENDPOINTS,
  engineName,
  imageServiceName,
  imageServices,
  LISTENER_FIX,
  listener,
  type MediaContext,
  SPEAKER_FIX,
  speaker,
} from './media-context.ts';
import { VISION_MODEL } from './model-price.ts';
import { requestJson } from './sys-http.ts';
import { endpointState, serviceUrl } from './sys-service.ts';

const PROBE_MS = 8000;

function line(id: string, state: DoctorCheck['state'], detail: string, fix: string | null = null): DoctorCheck {
  return { id, label: id, state, detail, fix };
}

async function probe(env: Env, variable: string, offline: boolean, signal: AbortSignal, path = '') {
  const url = serviceUrl(env, variable, path);
  if (!url.ok) return line(variable, 'broken', url.message, `Correct ${variable}.`);
  const { host } = url.value;
  if (offline) return line(variable, 'dark', `${host}, not checked`, 'Run --doctor without --offline.');
  const answer = await requestJson({ url: url.value, env, signal, silenceMs: PROBE_MS });
  // These take only POST, so a refusal of the method shows that one is there.
  if (answer.ok && (answer.value.status === 405 || answer.value.status < 300)) return line(variable, 'live', host);
  const fault = answer.ok ? `${host} answered with status ${answer.value.status}` : answer.message;
  return line(variable, 'broken', fault, `Start the service, or correct ${variable}.`);
}

export async function endpointCheck(
  env: Env,
  variable: string,
  offline: boolean,
  signal: AbortSignal,
): Promise<DoctorCheck> {
  const state = endpointState(env, variable);
  if (state === 'ready') return probe(env, variable, offline, signal);
  return state === 'unset'
    ? line(variable, 'dark', 'not set up', `Set ${variable} and ACUVO_MEDIA_SECRET.`)
    : line(variable, 'dark', `${variable} has no secret`, 'Set ACUVO_MEDIA_SECRET.');
}

/** A line for each tool for pictures and speech. Only the user's own endpoints are asked anything. */
export async function mediaChecks(mediaContext: MediaContext, offline: boolean): Promise<DoctorCheck[]> {
  const { env, signal, uploads, router, refusal } = mediaContext;
  const named = (id: string, check: DoctorCheck): DoctorCheck => ({ ...check, id, label: id });
  const barred = (id: string): DoctorCheck => line(id, 'dark', `off under ${uploads}`, 'Run without it.');
  const through = async (id: string, variables: string[]): Promise<DoctorCheck> => {
    if (uploads) return barred(id);
    const checks = await Promise.all(variables.map((variable) => endpointCheck(env, variable, offline, signal)));
    const rank = ({ state }: DoctorCheck): number => ['broken', 'dark', 'live'].indexOf(state);
    return named(id, checks.sort((a, b) => rank(a) - rank(b))[0] as DoctorCheck);
  };
  const voice = (id: string, engine: Engine | undefined, variable: string, fix: string) => {
    if (engine && engine.kind !== 'endpoint') return line(id, 'live', engineName(engine));
    return env[variable] ? through(id, [variable]) : line(id, 'dark', 'no engine', fix);
  };
  const draw = async (id: string): Promise<DoctorCheck> => {
    const order = imageServices(mediaContext);
    if (order[0] === 'own') return named(id, await probe(env, 'PERCHANCE_IMAGE_URL', offline, signal, '/generate'));
    if (order[0]) return line(id, 'live', `${order.map(imageServiceName).join(', then ')} (not contacted)`);
    const fix = 'Set PERCHANCE_IMAGE_URL, or ACUVO_ALLOW_POLLINATIONS=1 for a public service.';
    return uploads ? barred(id) : line(id, 'dark', 'no service is chosen', fix);
  };
  const vision = env.ACUVO_VISION_MODEL;
  const blind = refusal(vision || VISION_MODEL) ?? (vision || router ? undefined : 'only if the model takes images');
  return Promise.all([
    blind
      ? line('read_image', 'dark', blind, 'Name one in ACUVO_VISION_MODEL.')
      : line('read_image', 'live', vision || `the run's model, or else ${VISION_MODEL}`),
    voice('speak', speaker(mediaContext), 'MODAL_TTS_URL', SPEAKER_FIX),
    voice('transcribe', listener(mediaContext), 'MODAL_TRANSCRIBE_URL', LISTENER_FIX),
    draw('generate_image'),
    through('edit_image', EDIT_ENDPOINTS),
    through('expand_image', EXPAND_ENDPOINTS),
  ]);
}
