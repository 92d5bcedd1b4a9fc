/** `/skills`, and `/NAME` to run one. They are looked for afresh each time, so a new skill needs no restart. */
import type { Desk } from './cli-desk.ts';
import type { Option } from './core-person.ts';
import { oneLine } from './core-text.ts';
import type { Work } from './mode-session.ts';
import { calledSkill, findSkills, type Skills } from './prompt-skills.ts';

const skillsAt = ({ session: { setup } }: Desk): Skills => findSkills(setup.live, setup.policy.env);

export function skillOptions(desk: Desk): Option[] {
  return skillsAt(desk).skills.map(({ name, description }) => ({ label: `/${name}`, hint: oneLine(description, 80) }));
}

/** `taken` says whether one of the session's own commands has that name. */
export function listSkills(desk: Desk, taken: (name: string) => boolean): void {
  const { skills, notices } = skillsAt(desk);
  for (const { name, description, source } of skills) {
    desk.terminal.screen.line(['cyan', `/${name} `.padEnd(20)], oneLine(description, 200));
    desk.say(`  ${source}${taken(name) ? ` (/${name} is a command, so run this as /skills ${name})` : ''}`);
  }
  for (const text of notices) desk.warn(text);
  if (skills.length === 0)
    desk.say('There are no skills. Add one as .agents/skills/NAME/SKILL.md, with a description.');
}

/** Gives `false` if `typed`, a name and then any words for the skill, names none. */
export async function runSkill(desk: Desk, typed: string, more: () => Partial<Work>): Promise<boolean> {
  const message = `/${typed.trim()}`;
  if (!calledSkill(skillsAt(desk).skills, message)) return false;
  await desk.send(message, more);
  return true;
}
