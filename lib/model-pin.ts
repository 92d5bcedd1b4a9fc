/** Compares the hosts that a user pinned with the hosts that answered. */
import type { ProviderReport } from './core-outcome.ts';

/** A pin holds slugs (`deepinfra/fp8`), while a reply carries a display name (`DeepInfra`). */
function hostKey(name: string): string {
  const key = name.toLowerCase().replace(/\/.*|[^a-z\d]/g, '');
  return key === 'googlevertex' ? 'google' : key;
}

/** The host's place in the pin, or -1. */
export function pinRank(pin: readonly string[], host: string): number {
  return pin.findIndex((slug) => hostKey(slug) === hostKey(host));
}

/** A reply that names no host is counted nowhere. */
export function pinReport(pin: readonly string[], servedBy: readonly (string | null)[]): ProviderReport {
  const hosts = servedBy.filter((host) => host !== null);
  const served = new Map<string, number>();
  for (const host of hosts) served.set(host, (served.get(host) ?? 0) + 1);
  const ranks = pin.length > 0 ? hosts.map((host) => pinRank(pin, host)) : [];
  return {
    pin: pin.length > 0 ? [...pin] : null,
    served: Object.fromEntries(served),
    pinTook: ranks.filter((rank) => rank === 0).length,
    pinFellBack: ranks.filter((rank) => rank > 0).length,
    pinMissed: ranks.filter((rank) => rank < 0).length,
  };
}
