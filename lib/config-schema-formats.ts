/** The values of JSON Schema's `format` that can be checked. */

const DATE = /^\d{4}-\d\d-\d\d$/;
const TIME = /^(?:[01]\d|2[0-3]):[0-5]\d:(?:[0-5]\d|60)(?:\.\d+)?(?:Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)$/i;
const DURATION = /^P(?:\d+W|(?=.)(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?=.)(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?)?)$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
const HOST_LABEL = /^[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?$/i;
const MAILBOX = /^[\w!#$%&'*+/=?^`{|}~-]+(?:\.[\w!#$%&'*+/=?^`{|}~-]+)*@(.+)$/;
const URI_CHARACTERS = /^(?:[\w.~:/?#[\]@!$&'()*+,;=-]|%[\da-f]{2})*$/i;
const OCTET = /^(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)$/;
const BASE64 = /^(?:[A-Za-z\d+/]{4})*(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/;
const MAX_HOSTNAME_LENGTH = 253;

/** Patterns such as `[\w\-\:]` are common, and valid only outside Unicode mode. */
export function compilePattern(source: string): RegExp | undefined {
  for (const flags of ['u', '']) {
    // Outside Unicode mode these would be read as plain letters, and match something else.
    if (flags === '' && /(?<!\\)\\[pPAZz]/.test(source)) break;
    try {
      return new RegExp(source, flags);
    } catch {
      // The next mode may take it.
    }
  }
  return undefined;
}

function isDate(text: string): boolean {
  return DATE.test(text) && new Date(text).toJSON()?.startsWith(text) === true;
}

function isHostname(text: string): boolean {
  return text.length <= MAX_HOSTNAME_LENGTH && text.split('.').every((label) => HOST_LABEL.test(label));
}

const isUri = (text: string): boolean => URI_CHARACTERS.test(text) && URL.canParse(text);
const uuidOfVersion = (version: string) => (text: string) => UUID.test(text) && text[14] === version;
const anyText = (): boolean => true;

const TEXT_FORMATS: Record<string, (text: string) => boolean> = {
  date: isDate,
  time: (text) => TIME.test(text),
  'date-time': (text) => isDate(text.slice(0, 10)) && /^t$/i.test(text.charAt(10)) && TIME.test(text.slice(11)),
  duration: (text) => DURATION.test(text),
  email: (text) => isHostname(MAILBOX.exec(text)?.[1] ?? ''),
  hostname: isHostname,
  ipv4: (text) => text.split('.').length === 4 && text.split('.').every((part) => OCTET.test(part)),
  ipv6: (text) => /^[\da-f:.]+$/i.test(text) && URL.canParse(`http://[${text}]`),
  uri: isUri,
  url: isUri,
  'uri-reference': (text) => URI_CHARACTERS.test(text),
  uuid: (text) => UUID.test(text),
  uuid4: uuidOfVersion('4'),
  uuid7: uuidOfVersion('7'),
  regex: (text) => compilePattern(text) !== undefined,
  'json-pointer': (text) => /^(?:\/(?:[^~/]|~[01])*)*$/.test(text),
  byte: (text) => BASE64.test(text),
  base64: (text) => BASE64.test(text),
  // These say what a text is for, and rule none out.
  binary: anyText,
  password: anyText,
  path: anyText,
};

const NUMBER_FORMATS: Record<string, (value: number) => boolean> = {
  int32: (value) => value === (value | 0),
  int64: (value) => Number.isSafeInteger(value),
  float: Number.isFinite,
  double: Number.isFinite,
};

/** zod writes these beside a `pattern`, which is their whole definition. */
export const FORMATS_GIVEN_BY_PATTERN =
  'starts_with ends_with includes lowercase uppercase emoji nanoid cuid cuid2 ulid xid ksuid base64url e164 cidrv4 cidrv6 hex mac'.split(
    ' ',
  );

export const isKnownFormat = (name: string): boolean =>
  Object.hasOwn(TEXT_FORMATS, name) || Object.hasOwn(NUMBER_FORMATS, name);

/** A format says nothing of values of another type. */
export function fitsFormat(name: string, value: unknown): boolean {
  if (typeof value === 'string') return TEXT_FORMATS[name]?.(value) ?? true;
  if (typeof value === 'number') return NUMBER_FORMATS[name]?.(value) ?? true;
  return true;
}
