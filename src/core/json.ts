/** Lenient access to a CLI's event: what is missing or of another type reads as empty. */
export class Json {
  constructor(readonly value: unknown) {}

  /** `path` is keys joined by dots. */
  at(path: string): Json {
    let { value } = this;
    for (const key of path.split('.'))
      value = typeof value === 'object' && value !== null ? Reflect.get(value, key) : undefined;
    return new Json(value);
  }

  text(path: string): string {
    const { value } = this.at(path);
    return typeof value === 'string' ? value : '';
  }

  number(path: string): number | undefined {
    const { value } = this.at(path);
    return typeof value === 'number' && Number.isFinite(value) ? value : undefined;
  }

  is(path: string): boolean {
    return this.at(path).value === true;
  }

  /** The entries of a list, or the values of an object. */
  items(path: string): Json[] {
    const { value } = this.at(path);
    return typeof value === 'object' && value !== null ? Object.values(value).map((item) => new Json(item)) : [];
  }

  /** The keys and values of an object. Unlike a path, a key may hold dots. */
  entries(path?: string): [string, Json][] {
    const { value } = path ? this.at(path) : this;
    if (typeof value !== 'object' || value === null) return [];
    return Object.entries(value).map(([key, item]) => [key, new Json(item)]);
  }

  /** The strings of a list, or a lone string. */
  texts(path: string): string[] {
    return [this.at(path).value].flat().filter((item) => typeof item === 'string');
  }

  static parse(text: string | undefined): Json {
    try {
      return new Json(JSON.parse(text ?? ''));
    } catch {
      return new Json(undefined);
    }
  }
}
