/** The background processes of a session, which outlive the turns that start them. */
import { setTimeout as sleep } from 'node:timers/promises';
import { launchProcess, portsOf, stateOf } from './command-background.ts';
import type { Background, NamedProcess, ProcessKeeper } from './command-background-child.ts';
import { until, waitLimitMs } from './command-background-child.ts';
import { sandboxOf } from './command-launch.ts';

export interface KeptListener {
  /** Something has started, opened its port or ended. */
  changed(): void;
  /** Nobody asked it to end. */
  endedByItself(kept: NamedProcess): void;
}

const PORT_IS_TAKEN = /EADDRINUSE|address (?:is )?(?:already )?in use|is already (?:in use|used)|port \d+ is in use/i;

/** How long a process is watched for the port that it opens. */
const PORT_WATCH = { tries: 60, gapMs: 1000 };

export const isAlive = ({ child }: NamedProcess): boolean => !child.exit;

export async function portNumbersOf({ child }: NamedProcess): Promise<number[]> {
  const listeners = await portsOf(child);
  return [...new Set(listeners.map(({ port }) => port))];
}

export class KeptProcesses implements ProcessKeeper {
  readonly processes: NamedProcess[] = [];
  /** The first port of each that listens. */
  readonly ports = new Map<NamedProcess, number>();
  readonly #listener: KeptListener;
  /** Of the turn under way, or the last one. */
  #run: Background | undefined;
  /** Those that hold a port which the tests want for a server of their own. */
  readonly #inTheWay = new Set<NamedProcess>();
  /** Stopped for the tests' sake, and to be started again. */
  readonly #resting = new Set<NamedProcess>();

  constructor(listener: KeptListener) {
    this.#listener = listener;
  }

  /** Call it as a turn begins. Between turns nothing guards `readOnlyPaths`, since changes there are then the user's. */
  async beginTurn(run: Background): Promise<void> {
    this.#run = run;
    const { policy, log, guardProcess } = run.commands;
    if (!this.processes.some(isAlive) || (await sandboxOf(policy)) !== 'off') return;
    const release = await guardProcess?.();
    log.record(({ type }) => {
      if (type === 'stop') release?.();
    });
  }

  async #awaitPort(kept: NamedProcess): Promise<void> {
    for (let tries = 0; tries < PORT_WATCH.tries && isAlive(kept); tries++) {
      const [port] = await portNumbersOf(kept);
      if (port) {
        this.ports.set(kept, port);
        this.#listener.changed();
        return;
      }
      await sleep(PORT_WATCH.gapMs, undefined, { ref: false });
    }
  }

  watch(kept: NamedProcess): void {
    this.#listener.changed();
    void this.#awaitPort(kept);
    void kept.child.done.then(({ ended }) => {
      if (ended !== 'aborted') this.#listener.endedByItself(kept);
      this.#listener.changed();
    });
  }

  async #rest(kept: NamedProcess): Promise<void> {
    this.#resting.add(kept);
    const text = `${kept.id} (${kept.command}) holds a port that the tests need, so it stops while they run`;
    this.#run?.commands.log.show({ type: 'aside', text });
    await kept.child.stop();
  }

  async freePort(testOutput: string): Promise<boolean> {
    if (!PORT_IS_TAKEN.test(testOutput)) return false;
    const numbers = new Set(testOutput.match(/\d+/g)?.map(Number));
    const held = await Promise.all(this.processes.map(portNumbersOf));
    const named = this.processes.filter((_, index) => held[index]?.some((port) => numbers.has(port)));
    // Some languages' errors leave the port out.
    const holders = named.length > 0 ? named : this.processes.filter((_, index) => held[index]?.length);
    for (const kept of holders) {
      this.#inTheWay.add(kept);
      await this.#rest(kept);
    }
    return holders.length > 0;
  }

  async standAside(): Promise<void> {
    for (const kept of [...this.#inTheWay].filter(isAlive)) await this.#rest(kept);
  }

  async resume(): Promise<void> {
    const run = this.#run;
    if (!run) return;
    for (const kept of [...this.#resting]) {
      this.#resting.delete(kept);
      // With a list of its own, so that what it writes is not taken for this turn's work.
      const begun = await launchProcess({ ...run, children: [] }, kept.step);
      if (!begun.ok) {
        run.commands.log.add({ type: 'notice', text: `${kept.id} could not be started again: ${begun.message}` });
        continue;
      }
      const child = begun.value;
      kept.child = child;
      this.watch(kept);
      const isListening = async (): Promise<boolean> => (await portsOf(child)).length > 0;
      await until(child, waitLimitMs(run), async () => run.commands.signal.aborted || isListening());
    }
  }

  /** For the model, which has not seen what became of them between turns. Empty if none was ever started. */
  describe(): string {
    const states = this.processes.map(({ id, command, child }) => `${id} (${command}) ${stateOf(child)}`);
    return states.length > 0 ? `Background processes: ${states.join('; ')}.` : '';
  }

  async stopAll(): Promise<void> {
    this.#resting.clear();
    await Promise.all(this.processes.map(({ child }) => child.stop()));
  }
}
