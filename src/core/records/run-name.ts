const LONGEST_NAME = 100;

/** Why a run cannot have this name, if it cannot. */
export function faultInName(name: string): string | undefined {
  if (!name) return "A run's name cannot be blank.";
  if (name.length > LONGEST_NAME) return `A run's name has at most ${LONGEST_NAME} characters.`;
  if (/\p{Cc}/u.test(name)) return "A run's name cannot hold a line break or another control character.";
  return /^(latest|\d{8}-\d{6}(-\d+)?)$/.test(name) ? `'${name}' would be taken for another run.` : undefined;
}
