/** Removes keys from text that is kept or listed: the values known to be secret, and anything shaped like one. */

const SHAPES = [
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g,
  /\b(?:sk|pk|rk|xxi|gh[pousr]|github_pat|glpat|xox[a-z]|npm|hf|pypi|gsk|xai)[-_](?=[\w-]*[\dA-Z])[\w-]{12,}|\bsk-[\w-]{16,}/g,
  /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{30,}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /(?<=\bBearer )[\w.~+/=-]{12,}/g,
  /(?<=:\/\/[^\s/:@]{0,100}:)[^\s@/]+(?=@)/g,
  /(?<=(?:key|token|secret|password|passwd)["']?(?:=|: ?| = )["']?)[^\s"'&,;]{8,}/gi,
];

export function redact(text: string, secrets: readonly string[]): string {
  return [...secrets, ...SHAPES].reduce<string>((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
}
