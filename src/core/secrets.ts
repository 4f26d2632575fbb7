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

function inJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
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
    // Agents log JSON, in which a secret with quotes or line breaks is spelled differently.
    const spellings = [...secrets].flatMap((secret) => [secret, inJson(secret)]);
    this.secrets = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  }

  mask(text: string): string {
    return this.secrets.reduce(
      (masked, secret) => masked.replaceAll(secret, () => this.replacements.get(secret) ?? MASK),
      text,
    );
  }

  find(text: string): [start: number, end: number][] {
    const ranges: [number, number][] = [];
    for (const secret of this.secrets) {
      for (let start = text.indexOf(secret); start !== -1; start = text.indexOf(secret, start + secret.length))
        ranges.push([start, start + secret.length]);
    }
    return ranges;
  }

  /** A masker that also rewrites `from`, with the same care for chunk boundaries. */
  replacing(from: string, to: string): Masker {
    return new Masker([...this.secrets, from], new Map([...this.replacements, [from, to], [inJson(from), inJson(to)]]));
  }

  stream(): MaskStream {
    let held = '';
    return {
      push: (chunk) => {
        const text = held + chunk;
        const cut = this.safeLength(text);
        held = text.slice(cut);
        return this.mask(text.slice(0, cut));
      },
      flush: () => {
        const rest = held;
        held = '';
        return this.mask(rest);
      },
    };
  }

  /** The longest start of `text` that cuts through no secret, whether complete or only begun. */
  private safeLength(text: string): number {
    let cut = text.length;
    for (let moved = true; moved; ) {
      moved = false;
      for (const secret of this.secrets) {
        let start = text.indexOf(secret.charAt(0), Math.max(0, cut - secret.length + 1));
        while (start !== -1 && start < cut && !secret.startsWith(text.slice(start, start + secret.length))) {
          start = text.indexOf(secret.charAt(0), start + 1);
        }
        if (start !== -1 && start < cut) [cut, moved] = [start, true];
      }
    }
    return cut;
  }
}
