import { CONTEXT_CHARS, findShapes, type Range, undecidedFrom } from './secret-shapes';
import { isDistinctive, isMereSetting, looksRandom, secrecyOf } from './secret-values';

export const MASK = '[masked]';

/** The value if its name makes it a secret, and any secret within it, such as the password of an address. */
function secretsIn(name: string, value: string): string[] {
  const secrecy = secrecyOf(name);
  const within = findShapes(value)
    .map(([start, end]) => value.slice(start, end))
    .filter((part) => isDistinctive(part, 'secret'));
  return secrecy && isDistinctive(value, secrecy) && !isMereSetting(name, value) ? [value, ...within] : within;
}

export function secretsInEnvironment(environment: Record<string, string | undefined>): string[] {
  return Object.entries(environment).flatMap(([name, value]) => (value ? secretsIn(name, value.trim()) : []));
}

function isSensitive(name: string, value: string): boolean {
  const secrecy = secrecyOf(name);
  return secrecy === 'doubtful' ? isDistinctive(value, secrecy) : secrecy !== undefined;
}

/** Each argument, split into the part that may be shown and the sensitive value that follows it. */
function splitArguments(args: readonly string[]): { shown: string; value?: string }[] {
  return args.map((arg, index) => {
    const before = args[index - 1] ?? '';
    if (/^--[^=]+$/.test(before) && isSensitive(before, arg) && !arg.startsWith('--')) return { shown: '', value: arg };
    const name = /^[\w.-]+=/.exec(arg)?.[0];
    const value = arg.slice(name?.length);
    return name && isSensitive(name.slice(0, -1), value) ? { shown: name, value } : { shown: arg };
  });
}

export function secretsInArguments(args: readonly string[]): string[] {
  return splitArguments(args).flatMap(({ value }) => (value && isDistinctive(value, 'secret') ? [value] : []));
}

export function redactArguments(args: readonly string[]): string[] {
  return splitArguments(args).map(({ shown, value }) => (value === undefined ? shown : shown + MASK));
}

export function showCommand(command: string | readonly string[]): string {
  return typeof command === 'string' ? command : redactArguments(command).join(' ');
}

function inJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

function inAddress(text: string): string {
  return new URLSearchParams({ '': text }).toString().slice(1);
}

function linesOf(secret: string): string[] {
  return secret.includes('\n')
    ? secret
        .split('\n')
        .map((line) => line.trim())
        .filter((line) => line.length >= 12 && !line.startsWith('-----') && (!/\s/.test(line) || looksRandom(line)))
    : [];
}

/** A password such as `payments-service` may well be the name of a folder or a file too. */
const TWO_WORDS = /^[a-z]{2,12}[-_.][a-z]{2,12}$/i;
/** How much of what follows tells whether it is part of a path. */
const PATH_SIGN_CHARS = 2;

function isInPath(text: string, start: number, end: number): boolean {
  return text[start - 1] === '/' || /^(?:\/|\.[a-z])/.test(text.slice(end, end + PATH_SIGN_CHARS));
}

export interface MaskStream {
  /** Holds back an ending that the next chunk could complete to a secret. */
  push(chunk: string): string;
  flush(): string;
}

/** The one scanner. It masks the values that it was given, and whatever has the shape of a secret. */
export class Masker {
  private readonly secrets: string[];

  constructor(
    secrets: Iterable<string>,
    private readonly replacements: ReadonlyMap<string, string> = new Map(),
    /** How many secrets it has masked, with the maskers that were made from it. */
    readonly tally = { masked: 0 },
  ) {
    // Agents log JSON, in which a secret with quotes or line breaks is spelled differently. In a diff, its lines are apart.
    const spellings = [...secrets].flatMap((secret) => [secret, inJson(secret), inAddress(secret), ...linesOf(secret)]);
    this.secrets = [...new Set(spellings)].filter(Boolean);
  }

  mask(text: string): string {
    return this.maskPart(text, 0, 0, text.length).masked;
  }

  /** In order, the longer first where two start together. They may overlap. */
  find(text: string): Range[] {
    const ranges = findShapes(text);
    for (const secret of this.secrets) {
      for (let start = text.indexOf(secret); start !== -1; start = text.indexOf(secret, start + 1)) {
        const end = start + secret.length;
        if (!(TWO_WORDS.test(secret) && isInPath(text, start, end))) ranges.push([start, end]);
      }
    }
    return ranges.sort((a, b) => a[0] - b[0] || b[1] - a[1]);
  }

  /** A masker that also knows the secrets among `variables`. */
  knowing(variables: readonly (readonly [name: string, value: string])[]): Masker {
    const secrets = variables.flatMap(([name, value]) => secretsIn(name, value.trim()));
    const unknown = secrets.filter((secret) => !this.secrets.includes(secret));
    return unknown.length ? new Masker([...this.secrets, ...unknown], this.replacements, this.tally) : this;
  }

  /** A masker that also rewrites `from`, with the same care for chunk boundaries. */
  replacing(from: string, to: string): Masker {
    const spellings = [inJson, inAddress, String].map((spell) => [spell(from), spell(to)] as const);
    return new Masker([...this.secrets, from], new Map([...this.replacements, ...spellings]), this.tally);
  }

  stream(): MaskStream {
    // `held` begins with text that has passed already, since a shape depends on what stands before it.
    let held = '';
    let passed = 0;
    let hidden = 0;
    const pass = (text: string, cut: number): string => {
      const { masked, end } = this.maskPart(text, passed, hidden, cut);
      const kept = Math.max(0, cut - CONTEXT_CHARS);
      [held, passed, hidden] = [text.slice(kept), cut - kept, Math.max(cut, end) - kept];
      return masked;
    };
    return {
      push: (chunk) => {
        const text = held + chunk;
        return pass(text, Math.max(passed, Math.min(this.unfinishedFrom(text), undecidedFrom(text))));
      },
      flush: () => pass(held, held.length),
    };
  }

  /**
   * Masks from `from` to `to`, where an earlier mask covers all before `hidden`. Secrets that overlap become one mask,
   * and `end` is where the last one ends.
   */
  private maskPart(text: string, from: number, hidden: number, to: number): { masked: string; end: number } {
    let masked = '';
    let at = hidden;
    for (const [start, end] of this.find(text)) {
      if (start < from) continue;
      if (start >= to) break;
      const replacement = this.replacements.get(text.slice(start, end));
      if (replacement === undefined) this.tally.masked++;
      if (start >= at) masked += text.slice(at, start) + (replacement ?? MASK);
      at = Math.max(at, end);
    }
    return { masked: masked + text.slice(at, to), end: at };
  }

  /** Where the longest ending starts that more text could complete to a secret. */
  private unfinishedFrom(text: string): number {
    let cut = text.length;
    for (const secret of this.secrets) {
      const needed = secret.length + (TWO_WORDS.test(secret) ? PATH_SIGN_CHARS : 0);
      let start = text.indexOf(secret.charAt(0), text.length - needed + 1);
      while (start !== -1 && !secret.startsWith(text.slice(start, start + secret.length)))
        start = text.indexOf(secret.charAt(0), start + 1);
      if (start !== -1) cut = Math.min(cut, start);
    }
    return cut;
  }
}
