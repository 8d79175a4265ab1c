// Reads Java's serialization format as data: no class is looked up and nothing is run. The grammar is chapter 6 of the
// Java Object Serialization Specification. The readers on npm either garble characters beyond the BMP, or need each
// class to be declared beforehand.

/** A `long` is a bigint, a `char` and an enum constant are strings, and a `byte[]` is a Buffer. */
export type JavaValue = null | boolean | number | bigint | string | Buffer | JavaValue[] | JavaObject;

export class JavaObject {
  /** Its class, followed by the serializable classes that it extends. */
  readonly lineage: string[];
  readonly fields = new Map<string, JavaValue>();
  /** The objects that its `writeObject` or `writeExternal` added after the fields. */
  readonly extraObjects: JavaValue[] = [];
  /** The primitives that they added, end to end. */
  extraBytes: Buffer = NO_BYTES;

  constructor(lineage: string[]) {
    this.lineage = lineage;
  }

  get className(): string {
    return this.lineage[0] as string;
  }
}

interface JavaClass {
  name: string;
  flags: number;
  fields: { type: string; name: string }[];
  parent: JavaClass | null;
}

const NO_BYTES = Buffer.alloc(0);
const HEADER = Buffer.from("aced0005", "hex");
const FIRST_HANDLE = 0x7e0000;
const MAX_DEPTH = 200;
const Flag = { writeMethod: 0x01, externalizable: 0x04, blockData: 0x08 };
const Tag = {
  null: 0x70,
  reference: 0x71,
  classDescription: 0x72,
  object: 0x73,
  string: 0x74,
  array: 0x75,
  class: 0x76,
  block: 0x77,
  endOfBlocks: 0x78,
  longBlock: 0x7a,
  longString: 0x7c,
  enum: 0x7e,
};

export function isSerialized(bytes: Buffer): boolean {
  return bytes.subarray(0, HEADER.length).equals(HEADER);
}

/** The first object of a stream. */
export function deserialize(bytes: Buffer): JavaValue {
  if (!isSerialized(bytes)) throw new Error("it is not a serialized Java object");
  return new Stream(bytes).value(0);
}

class Stream {
  readonly #bytes: Buffer;
  readonly #handles: unknown[] = [];
  #position = HEADER.length;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  value(depth: number): JavaValue {
    if (depth > MAX_DEPTH) throw new Error(`its Java objects are nested more than ${MAX_DEPTH} deep`);
    const tag = this.#byte();
    switch (tag) {
      case Tag.null:
        return null;
      case Tag.reference:
        return this.#referent() as JavaValue;
      case Tag.string:
        return this.#remember(this.#text());
      case Tag.longString:
        return this.#remember(this.#text(Number(this.#primitive("J"))));
      case Tag.class:
        return this.#remember(this.#requiredClass(depth).name);
      case Tag.enum: {
        this.#requiredClass(depth);
        const handle = this.#handles.push(null) - 1;
        const constant = this.value(depth + 1);
        this.#handles[handle] = constant;
        return constant;
      }
      case Tag.array:
        return this.#array(depth);
      case Tag.object:
        return this.#object(depth);
      default:
        throw this.#unreadable();
    }
  }

  #array(depth: number): JavaValue {
    const type = this.#requiredClass(depth).name.charAt(1);
    const length = this.#int();
    if (type === "B") return this.#remember(this.#slice(length));
    const items = this.#remember<JavaValue[]>([]);
    while (items.length < length) items.push(this.#field(type, depth));
    return items;
  }

  #object(depth: number): JavaObject {
    const classes: JavaClass[] = [];
    for (let each: JavaClass | null = this.#requiredClass(depth); each; each = each.parent) {
      if (classes.push(each) > MAX_DEPTH) throw this.#unreadable();
    }
    const object = this.#remember(new JavaObject(classes.map(({ name }) => name)));
    const isExternal = ((classes[0] as JavaClass).flags & Flag.externalizable) !== 0;
    for (const { flags, fields } of isExternal ? classes.slice(0, 1) : classes.reverse()) {
      for (const { name, type } of fields) object.fields.set(name, this.#field(type, depth));
      if (flags & (Flag.writeMethod | Flag.blockData)) this.#extras(object, depth);
    }
    return object;
  }

  #extras(object: JavaObject, depth: number): void {
    for (let tag = this.#byte(); tag !== Tag.endOfBlocks; tag = this.#byte()) {
      if (tag === Tag.block || tag === Tag.longBlock) {
        const block = this.#slice(tag === Tag.block ? this.#byte() : this.#int());
        object.extraBytes = object.extraBytes.length === 0 ? block : Buffer.concat([object.extraBytes, block]);
      } else {
        this.#position--;
        object.extraObjects.push(this.value(depth + 1));
      }
    }
  }

  #requiredClass(depth: number): JavaClass {
    const javaClass = this.#class(depth);
    if (!javaClass?.fields) throw this.#unreadable();
    return javaClass;
  }

  #class(depth: number): JavaClass | null {
    const tag = this.#byte();
    if (tag === Tag.null) return null;
    if (tag === Tag.reference) return this.#referent() as JavaClass;
    if (tag !== Tag.classDescription || depth > MAX_DEPTH) throw this.#unreadable();
    const javaClass = this.#remember<JavaClass>({ name: this.#text(), flags: 0, fields: [], parent: null });
    this.#advance(8); // serialVersionUID
    javaClass.flags = this.#byte();
    for (let left = this.#short(); left > 0; left--) {
      const type = String.fromCharCode(this.#byte());
      javaClass.fields.push({ type, name: this.#text() });
      if (type === "L" || type === "[") this.value(depth + 1); // The field's declared class.
    }
    this.#extras(new JavaObject([]), depth);
    javaClass.parent = this.#class(depth + 1);
    return javaClass;
  }

  #field(type: string, depth: number): JavaValue {
    return type === "L" || type === "[" ? this.value(depth + 1) : this.#primitive(type);
  }

  #primitive(type: string): JavaValue {
    switch (type) {
      case "Z":
        return this.#byte() !== 0;
      case "B":
        return this.#bytes.readInt8(this.#advance(1));
      case "C":
        return String.fromCharCode(this.#short());
      case "S":
        return this.#bytes.readInt16BE(this.#advance(2));
      case "I":
        return this.#int();
      case "J":
        return this.#bytes.readBigInt64BE(this.#advance(8));
      case "F":
        return shortestFloat(this.#bytes.readFloatBE(this.#advance(4)));
      case "D":
        return this.#bytes.readDoubleBE(this.#advance(8));
      default:
        throw this.#unreadable();
    }
  }

  /** "Modified UTF-8" encodes each UTF-16 unit by itself, so a standard decoder garbles emoji and NUL. */
  #text(length = this.#short()): string {
    const start = this.#advance(length);
    return this.#bytes
      .toString("latin1", start, start + length)
      .replace(/[\xc0-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}/g, (sequence) => {
        let unit = sequence.charCodeAt(0) & 0x1f;
        for (const trailer of sequence.slice(1)) unit = (unit << 6) | (trailer.charCodeAt(0) & 0x3f);
        return String.fromCharCode(unit);
      });
  }

  #remember<T>(value: T): T {
    this.#handles.push(value);
    return value;
  }

  #referent(): unknown {
    const referent = this.#handles[this.#int() - FIRST_HANDLE];
    if (referent === undefined) throw this.#unreadable();
    return referent;
  }

  #byte(): number {
    return this.#bytes.readUInt8(this.#advance(1));
  }

  #short(): number {
    return this.#bytes.readUInt16BE(this.#advance(2));
  }

  #int(): number {
    return this.#bytes.readInt32BE(this.#advance(4));
  }

  #slice(length: number): Buffer {
    return this.#bytes.subarray(this.#advance(length), this.#position);
  }

  /** Returns the position from which it moved on. */
  #advance(length: number): number {
    if (length < 0 || this.#position + length > this.#bytes.length) {
      throw new Error("its serialized Java object is cut short");
    }
    this.#position += length;
    return this.#position - length;
  }

  #unreadable(): Error {
    return new Error(`its serialized Java object cannot be read at byte ${this.#position - 1}`);
  }
}

/** 0.1f is 0.10000000149011612 as a double; its author wrote 0.1. */
function shortestFloat(float: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const shorter = Number(float.toPrecision(digits));
    if (Math.fround(shorter) === float) return shorter;
  }
  return Number(float.toPrecision(9));
}
