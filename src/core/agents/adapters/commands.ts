const SIMPLE_COMMAND = /(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[<>]&|&>|[^;&|\n])+/gs;

/** The commands that a line joins with `&&`, `|`, `;` and the like. */
export function simpleCommands(line: string): string[] {
  return Array.from(line.matchAll(SIMPLE_COMMAND), ([part]) => part.trim()).filter(Boolean);
}

/** The CLIs judge each part of a line by itself, some without its redirections, so allowing a line allows those. */
export function commandRules(allowed: readonly string[]): string[] {
  const parts = allowed.flatMap(simpleCommands);
  const bare = parts.map((part) => part.replace(/(?: \d?>>?(?:&\d| ?[\w./-]{1,200})){1,4}$/, ''));
  return [...new Set([...allowed, ...parts, ...bare])].filter((rule) => rule.trim());
}
