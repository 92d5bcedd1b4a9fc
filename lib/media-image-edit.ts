/** Replaces part of a picture, or extends it past its edges, through the user's endpoints. */
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import type { MediaContext } from './media-context.ts';
import { fromBase64, loadMedia, produce, stemOf } from './media-file.ts';
import { REAL_CLOCK } from './model-clock.ts';
import { callEndpoint } from './sys-service.ts';

const POLL_MS = 3000;
const MAX_WAIT_MS = 360_000;

async function repaint(mediaContext: MediaContext, job: object) {
  const started = await callEndpoint(mediaContext, 'MODAL_FLUX_URL', job);
  if (!started.ok) return started;
  const { callId } = started.value;
  if (!callId) return fail('service', 'MODAL_FLUX_URL answered without a callId.');
  const deadline = Date.now() + MAX_WAIT_MS;
  while (Date.now() < deadline) {
    const reply = await callEndpoint(mediaContext, 'MODAL_FLUX_RESULT_URL', { callId });
    if (!reply.ok) return reply;
    const { status, data } = reply.value;
    if (status === 'queued' || status === 'running') {
      await REAL_CLOCK.pause(POLL_MS, mediaContext.signal);
      continue;
    }
    if (status !== 'done') return fail('service', `The job ended with the status "${oneLine(String(status), 60)}".`);
    const picture = fromBase64('image', data, 'MODAL_FLUX_RESULT_URL');
    return picture.ok ? ok({ ...picture.value, note: 'Not reviewed.' }) : picture;
  }
  return fail('service', `The picture was not ready within ${MAX_WAIT_MS / 1000} s.`);
}

export async function editImage(
  mediaContext: MediaContext,
  { path, target, replacement, out }: { path: string; target: string; replacement: string; out: string | undefined },
): Promise<Result<ToolOutput>> {
  const source = loadMedia(mediaContext, 'image', path);
  if (!source.ok) return source;
  const image = source.value.bytes.toString('base64');
  return produce(mediaContext, out ?? `${stemOf(path)}-edited.png`, async () => {
    const found = await callEndpoint(mediaContext, 'MODAL_SELECT_URL', { image, text: target });
    if (!found.ok) return found;
    const { matched, mask } = found.value;
    if (!matched || !mask)
      return fail('no-match', `Nothing in \`${path}\` matches "${oneLine(target)}". Name the thing in plainer words.`);
    return repaint(mediaContext, { task: 'inpaint', image, mask, prompt: replacement });
  });
}

export async function expandImage(
  mediaContext: MediaContext,
  { path, aspect, prompt, out }: { path: string; aspect: string; prompt: string | undefined; out: string | undefined },
): Promise<Result<ToolOutput>> {
  if (!/^[1-9]\d?:[1-9]\d?$/.test(aspect))
    return fail('invalid', `aspect must be written like 16:9, not "${oneLine(aspect, 40)}".`);
  const source = loadMedia(mediaContext, 'image', path);
  if (!source.ok) return source;
  const image = source.value.bytes.toString('base64');
  return produce(mediaContext, out ?? `${stemOf(path)}-expanded.png`, () =>
    repaint(mediaContext, { task: 'outpaint', image, aspect, prompt: prompt ?? 'The same scene, continued.' }),
  );
}
