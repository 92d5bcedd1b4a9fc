/** One line of `--doctor`. */

export interface DoctorCheck {
  id: string;
  label: string;
  /** `live` works; `dark` is absent or unchecked, which is no fault; `broken` is set up and does not work. */
  state: 'live' | 'dark' | 'broken';
  detail: string;
  /** What to do about it; `null` when live. */
  fix: string | null;
}
