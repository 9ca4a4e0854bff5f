/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A cursor over DWARF bytes. libdw keeps its own to itself.
 *
 * A read past the end gives zero and sets @failed, so a caller checks once,
 * after a whole instruction or header.
 */
#ifndef PACUNWIND_READER_H
#define PACUNWIND_READER_H

#include "util.h"

struct reader {
	const u8 *next;
	const u8 *end;
	bool failed;
};

static inline bool reader_has_more(const struct reader *reader)
{
	return reader->next < reader->end;
}

/* Take the next @size bytes, as a reader of their own. */
static inline struct reader read_block(struct reader *reader, u64 size)
{
	struct reader block = { .next = reader->next, .end = reader->end };

	if (size > (u64)(reader->end - reader->next))
		reader->failed = true;
	else
		block.end = block.next + size;
	reader->next = block.end;
	return block;
}

static inline u8 read_u8(struct reader *reader)
{
	if (reader_has_more(reader))
		return *reader->next++;
	reader->failed = true;
	return 0;
}

static inline s64 sign_extend(u64 value, unsigned int bits)
{
	return bits < 64 ? (s64)(value << (64 - bits)) >> (64 - bits) : (s64)value;
}

/* A little-endian integer of @size bytes. */
static inline u64 read_unsigned(struct reader *reader, unsigned int size)
{
	u64 value = 0;

	for (unsigned int i = 0; i < size; i++)
		value |= (u64)read_u8(reader) << (8 * i);
	return value;
}

static inline s64 read_signed(struct reader *reader, unsigned int size)
{
	return sign_extend(read_unsigned(reader, size), 8 * size);
}

static inline u64 read_leb(struct reader *reader, bool is_signed)
{
	unsigned int bits = 0;
	u64 value = 0;
	u8 byte;

	do {
		byte = read_u8(reader);
		if (bits < 64) {
			value |= (u64)(byte & 0x7f) << bits;
			bits += 7;
		}
	} while (byte & 0x80);

	return is_signed ? (u64)sign_extend(value, bits) : value;
}

static inline u64 read_uleb(struct reader *reader)
{
	return read_leb(reader, false);
}

static inline s64 read_sleb(struct reader *reader)
{
	return read_leb(reader, true);
}

#endif /* PACUNWIND_READER_H */
