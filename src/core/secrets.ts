const MASK = '[masked]';
const SECRET_WORD = /(^|[^A-Z0-9])(TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|KEY)([^A-Z0-9]|$)/i;
const NUMBER_OR_PATH = /^(\d+(\.\d+)?$|(~|\.{1,2})?\/[\w.@ -]+(\/[\w.@ -]*)+$|[A-Za-z]:[\\/])/;
const SENSITIVE_NAME = /secret|token|password|passwd|api[_-]?key|credential|private/i;
const SHORTEST_SECRET = 12;

function looksSecret(value: string): boolean {
  return value.length >= SHORTEST_SECRET && !NUMBER_OR_PATH.test(value);
}

export function secretsInEnvironment(environment: Record<string, string | undefined>): string[] {
  return Object.entries(environment).flatMap(([name, value]) =>
    value && SECRET_WORD.test(name) && looksSecret(value) ? [value] : [],
  );
}

/** Each argument, split into the part that may be shown and the sensitive value that follows it. */
function splitArguments(args: readonly string[]): { shown: string; value?: string }[] {
  return args.map((arg, index) => {
    const before = args[index - 1] ?? '';
    if (/^--[^=]+$/.test(before) && SENSITIVE_NAME.test(before) && !arg.startsWith('--'))
      return { shown: '', value: arg };
    const name = /^[\w.-]+=/.exec(arg)?.[0];
    return name && SENSITIVE_NAME.test(name) ? { shown: name, value: arg.slice(name.length) } : { shown: arg };
  });
}

export function secretsInArguments(args: readonly string[]): string[] {
  return splitArguments(args).flatMap(({ value }) => (value && looksSecret(value) ? [value] : []));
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

function linesOf(secret: string): string[] {
  return secret.includes('\n')
    ? secret
        .split('\n')
        .map((line) => line.trim())
        .filter(looksSecret)
    : [];
}

export interface MaskStream {
  /** Holds back an ending that the next chunk could complete to a secret. */
  push(chunk: string): string;
  flush(): string;
}

export class Masker {
  private readonly secrets: string[];

  constructor(
    secrets: Iterable<string>,
    private readonly replacements: ReadonlyMap<string, string> = new Map(),
  ) {
    // Agents log JSON, in which a secret with quotes or line breaks is spelled differently. In a diff, its lines are apart.
    const spellings = [...secrets].flatMap((secret) => [secret, inJson(secret), ...linesOf(secret)]);
    this.secrets = [...new Set(spellings)].filter(Boolean);
  }

  mask(text: string): string {
    return this.maskPart(text, 0, text.length).masked;
  }

  /** In order, the longer first where two start together. They may overlap. */
  find(text: string): [start: number, end: number][] {
    const ranges: [number, number][] = [];
    for (const secret of this.secrets) {
      for (let start = text.indexOf(secret); start !== -1; start = text.indexOf(secret, start + 1))
        ranges.push([start, start + secret.length]);
    }
    return ranges.sort((a, b) => a[0] - b[0] || b[1] - a[1]);
  }

  /** A masker that also rewrites `from`, with the same care for chunk boundaries. */
  replacing(from: string, to: string): Masker {
    return new Masker([...this.secrets, from], new Map([...this.replacements, [from, to], [inJson(from), inJson(to)]]));
  }

  stream(): MaskStream {
    let held = '';
    let hidden = 0;
    const pass = (text: string, cut: number): string => {
      const { masked, end } = this.maskPart(text, hidden, cut);
      [held, hidden] = [text.slice(cut), Math.max(0, end - cut)];
      return masked;
    };
    return {
      push: (chunk) => {
        const text = held + chunk;
        return pass(text, this.unfinishedFrom(text));
      },
      flush: () => pass(held, held.length),
    };
  }

  /** Masks from `from` to `to`. Secrets that overlap become one mask, and `end` is where the last one ends. */
  private maskPart(text: string, from: number, to: number): { masked: string; end: number } {
    let masked = '';
    let at = from;
    for (const [start, end] of this.find(text)) {
      if (start >= to) break;
      if (start >= at) masked += text.slice(at, start) + (this.replacements.get(text.slice(start, end)) ?? MASK);
      at = Math.max(at, end);
    }
    return { masked: masked + text.slice(at, to), end: at };
  }

  /** Where the longest ending starts that more text could complete to a secret. */
  private unfinishedFrom(text: string): number {
    let cut = text.length;
    for (const secret of this.secrets) {
      let start = text.indexOf(secret.charAt(0), text.length - secret.length + 1);
      while (start !== -1 && !secret.startsWith(text.slice(start))) start = text.indexOf(secret.charAt(0), start + 1);
      if (start !== -1) cut = Math.min(cut, start);
    }
    return cut;
  }
}
