import type { Scope } from "./scope.ts";
import { isElement, textOf, type XmlElement } from "./xml.ts";

export interface Child {
  /** As `Scope.nameOf` gives it. */
  name: string;
  element: XmlElement;
  scope: Scope;
  used: boolean;
}

export const trimmedText = ({ element }: Child): string | undefined => textOf(element).trim() || undefined;

/** An element's children by name. Those that fill no field are left over as extensions. */
export class Children {
  readonly list: Child[] = [];

  constructor(parent: XmlElement, parentScope: Scope) {
    for (const element of parent.children) {
      if (!isElement(element)) continue;
      const scope = parentScope.within(element);
      this.list.push({ name: scope.nameOf(element.name), element, scope, used: false });
    }
  }

  /** The first value that `read` finds, trying the names in order. */
  first<T>(names: readonly string[], read: (child: Child) => T | undefined): T | undefined {
    for (const name of names) {
      for (const child of this.list) {
        const value = child.name === name ? read(child) : undefined;
        if (value === undefined) continue;
        child.used = true;
        return value;
      }
    }
    return undefined;
  }

  /** All values under the first name that has any. */
  all<T>(names: readonly string[], read: (child: Child) => T | undefined): T[] | undefined {
    let values: T[] | undefined;
    for (const name of names) {
      for (const child of this.list) {
        const value = child.name === name ? read(child) : undefined;
        if (value === undefined) continue;
        child.used = true;
        values ??= [];
        values.push(value);
      }
      if (values) break;
    }
    return values;
  }

  /** Looks into a child without using it up. */
  inside(name: string): Children | undefined {
    const child = this.list.find((candidate) => candidate.name === name);
    return child && new Children(child.element, child.scope);
  }
}
