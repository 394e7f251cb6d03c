/** 64 bits, for telling one feed's entries and versions apart. Stored state depends on this exact function. */
export const fingerprint = (data: string | Uint8Array): string => Bun.hash.xxHash3(data).toString(16).padStart(16, "0");

/** For values that hold a secret, which a fast hash could give away. */
export const secureDigest = (text: string): string => Bun.CryptoHasher.hash("sha256", text, "hex");
