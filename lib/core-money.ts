/** Amounts of money as people type and read them. */
import type { Field } from './core-schema.ts';

const DOLLARS = /^\$?(\d+\.?\d*|\.\d+)$/;
const CENTS = /^(\d+\.?\d*|\.\d+) ?[c¢]$/;

/** `0.50`, `25c`, `$2`, or `none`, which gives `Infinity`. */
export function money(): Field<number> {
  return {
    json: { type: 'string' },
    expects: "an amount above zero such as 0.50, 25c or '$2', or none",
    read(value) {
      if (typeof value === 'number') return value > 0 ? value : undefined;
      const typed = typeof value === 'string' ? value.trim().toLowerCase() : '';
      if (typed === 'none') return Number.POSITIVE_INFINITY;
      const dollars = DOLLARS.exec(typed)?.[1];
      const cents = CENTS.exec(typed)?.[1];
      const usd = dollars ? Number(dollars) : Number(cents) / 100;
      return usd > 0 ? usd : undefined;
    },
  };
}

/** At least `decimals` places, and as many more as it takes for a real cost not to read as zero. */
export function formatUsd(usd: number, decimals = 2): string {
  const placesForTwoDigits = usd > 0 ? 1 - Math.floor(Math.log10(usd)) : 0;
  const places = Math.max(decimals, 4, Math.min(12, placesForTwoDigits));
  const spareZeros = new RegExp(`(?<=\\.\\d{${decimals},})0+$`);
  return `$${usd.toFixed(places).replace(spareZeros, '')}`;
}

/** Drops the noise that adding binary fractions leaves, so that 0.1 + 0.2 is reported as 0.3. */
export function roundUsd(usd: number): number {
  return Number(usd.toFixed(12));
}

export function sumUsd(payments: readonly { usd: number }[]): number {
  return roundUsd(payments.reduce((sum, { usd }) => sum + usd, 0));
}
