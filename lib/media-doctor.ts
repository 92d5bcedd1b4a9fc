/** What `--doctor` says about the media services and tools. It sends no secret and spends nothing. */
import type { DoctorCheck } from './core-doctor.ts';
import type { Env } from './core-env.ts';
import { endpointState, serviceUrl } from './media-endpoint.ts';
import { requestJson } from './sys-http.ts';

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
