/** The Acuvo gateway on loopback: the device flow, the list of engines, and a model that says hello. */
import { modelServer } from './model-server.js';

export const TOKEN = `xxi_live_${'ab12'.repeat(16)}`;

export const sendJson = (res, status, body) => res.writeHead(status).end(JSON.stringify(body));

/** Each poll takes the next of `polls`, and the last repeats; `'down'` is a 502. `grant` overrides the code's fields. */
export async function gateway(polls = [], grant = {}) {
  const [polled, checked] = [[], []];
  const server = await modelServer(['Hello.'], {
    '/api/cli/v1/device/code': (_req, res) =>
      sendJson(res, 200, {
        device_code: 'device',
        user_code: 'WXYZ-1234',
        verification_uri: `${server.origin}/approve`,
        verification_uri_complete: `${server.origin}/approve?code=WXYZ-1234`,
        interval: 0,
        expires_in: 600,
        ...grant,
      }),
    '/api/cli/v1/device/token'(_req, res, raw) {
      const next = polls[Math.min(polled.push(performance.now()), polls.length) - 1];
      const answer = JSON.parse(raw).device_code === 'device' ? next : { error: 'invalid_grant' };
      sendJson(res, answer === 'down' ? 502 : answer.error ? 400 : 200, answer);
    },
    '/api/cli/v1/engines'({ headers: { authorization } }, res) {
      checked.push(authorization);
      if (authorization === `Bearer ${TOKEN}`) sendJson(res, 200, { tier: 'pro', engines: [] });
      else sendJson(res, 401, {});
    },
  });
  return { ...server, polled, checked };
}
