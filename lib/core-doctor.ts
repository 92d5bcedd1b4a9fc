/** One line of `--doctor`. */

export interface DoctorCheck {
  /** A fixed name, for programs that read the JSON. */
  id: string;
  /** What was checked, for people. */
  label: string;
  /** `live` works; `dark` is absent or unchecked, which is no fault; `broken` is set up and does not work. */
  state: 'live' | 'dark' | 'broken';
  /** What was found. */
  detail: string;
  /** What to do about it; `null` when live. */
  fix: string | null;
  /** It only offers something that nobody has asked for. */
  offer?: true;
}

/** A line whose label is its id, in words. */
export function doctorLine(
  id: string,
  state: DoctorCheck['state'],
  detail: string,
  fix: string | null = null,
): DoctorCheck {
  return { id, label: id.replace('-', ' '), state, detail, fix };
}
