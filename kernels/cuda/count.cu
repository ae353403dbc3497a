// Counts keywords: splits, folds and looks up in one pass over the text.
//
// A warp takes a tile of 32 bytes a lane, whose first and last lane only show where words begin and end. It folds the
// tile into shared memory, marks the words in bit masks and lists their starts, so that each lane then has a word to
// look up. The table is the core's `KeywordTable`. A block keeps the counts that it meets first in shared memory.
//
// A word that starts phrases becomes a walk through their tree. Walks end at different times, so a warp keeps them on
// a stack, and takes one step of them whenever it has one for each lane.
//
// Settings: THREADS, SLOTTED (the text lies in fixed-width slots), KEPT (the counts in shared memory), HAS_ALONE and
// HAS_PHRASES (as the table has), MAX_GAP, WARP_BYTES (a warp's share of the memory that the launch gives).

struct Arguments {
    const u8* text;
    i64 len, from, to;
    u64 width, phase;
    const uint4* blocks;
    const u32* pilots;
    const u32* characters;
    const uint4* edges;
    u64 slots, buckets, seeds[2], longest, folds_case, edge_count, invalid_at;
    u64* counts;
    // Where the first tile's own bytes start: at or before `from`, and aligned in memory.
    i64 origin;
    u64 tiles, tiles_per_block;
};

constexpr u32 ALL_LANES = ~0u, NONE = ~0u, LONG = 0xfffffffe, GAP = 0xff, TOP_BITS = 0x80808080;
constexpr u32 SEPARATOR = 0, SPACE = 1, ALONE = 2, UNCHANGED = 3;
constexpr int WARPS = THREADS / 32, SPAN = 32, OWN_BYTES = 30 * SPAN, BLOCK = 16;
// A word of up to this many bytes ends where the masks are still sure.
constexpr int LONGEST_IN_TILE = SPAN - 4;
// Up to this many characters beyond ASCII in a span are decoded faster one by one than all at once.
constexpr int FEW_LEADS = 4;

struct alignas(16) Tile {
    u32 folded[32 * SPAN / 4 + 4];
    // A bit for each byte of a word but its first.
    u32 continues[33];
    u16 starts[SLOTTED || HAS_ALONE ? OWN_BYTES : OWN_BYTES / 2];

    INLINE u32 four_bytes(u32 at) const { return __funnelshift_r(folded[at / 4], folded[at / 4 + 1], 8 * at); }
};

INLINE u32 class_of(const Arguments& a, u32 code) {
    return __ldg(a.characters + __ldg(a.characters + code / 256) + code % 256);
}

struct Character {
    // 0 if the bytes are not well formed.
    u32 len;
    u32 word_class;
};

// Takes four bytes, the first lowest and beyond ASCII.
INLINE Character decode(const Arguments& a, u32 bytes) {
    const u32 ordered = __byte_perm(bytes, 0, 0x0123), len = __clz(~ordered), unused = 4 - len;
    if (unused > 2) return {0, SEPARATOR};
    const u32 lead = ordered >> 24 & 0x7f >> len;
    const u32 code = (lead << 18 | (ordered >> 4 & 0x3f000) | (ordered >> 2 & 0xfc0) | (ordered & 0x3f)) >> 6 * unused;
    const bool continues = ((ordered ^ 0x808080) & 0xc0c0c0) >> 8 * unused == 0;
    const u32 least = len == 2 ? 0x80 : 1 << (5 * len - 4);
    if (!continues || code < least || code > 0x10ffff || code >> 11 == 0xd800 >> 11) return {0, SEPARATOR};
    return {len, class_of(a, code)};
}

// Reads the text itself, as far as the end of a slot.
struct Cursor {
    const Arguments& a;
    i64 position, end;
    // The character at `position`, and its folded UTF-8. At the end it has no length.
    Character character;
    u32 folded;

    // It starts `skipped` bytes into the slot's rest from `first` on.
    INLINE Cursor(const Arguments& a, i64 first, u32 skipped) : a(a), position(first + skipped) {
        end = SLOTTED ? first + i64(min(a.width - (first + a.phase) % a.width, u64(a.len - first))) : a.len;
        read();
    }

    INLINE void advance() {
        position += character.len;
        read();
    }

    INLINE void read() {
        const u8* const first = a.text + position;
        u32 bytes = position < end ? __ldg(first) : 0x80;
        if (bytes & 0x80) {
            const int left = min(end - position, i64(4));
#pragma unroll
            for (int i = 1; i < 4; i++) bytes |= i < left ? u32(__ldg(first + i)) << 8 * i : 0;
            character = decode(a, bytes);
            bytes &= __funnelshift_lc(~0u, 0, 8 * character.len);
        } else {
            character = {1, class_of(a, bytes)};
        }
        folded = character.word_class > UNCHANGED ? character.word_class : bytes;
    }
};

INLINE void push_byte(uint4& block, u32 byte) {
    block = {__funnelshift_r(block.x, block.y, 8), __funnelshift_r(block.y, block.z, 8),
             __funnelshift_r(block.z, block.w, 8), __funnelshift_r(block.w, byte, 8)};
}

// Gives the blocks of a word that lies folded in the tile.
struct FromTile {
    const Tile& tile;
    u32 at;
    int left;

    INLINE bool next(uint4& block) {
        if (left <= 0) return false;
        const auto part = [&](int index) {
            const u32* words = tile.folded + at / 4 + index;
            const u32 padding = __funnelshift_lc(0, ~0u, max(8 * left - 32 * index, 0));
            return __funnelshift_r(words[0], words[1], 8 * at) | padding;
        };
        block = {part(0), part(1), part(2), part(3)};
        at += BLOCK;
        left -= BLOCK;
        return true;
    }
};

// Gives the blocks of any word, by reading and folding it character by character.
struct FromText {
    Cursor cursor;
    // The least class that belongs to the word, and the bytes of the last character that are still to give.
    u32 least = ALONE, pending = 0;

    INLINE u32 next_byte() {
        if (pending == 0) {
            if (cursor.character.word_class < least) return 0xff;
            least = cursor.character.word_class == ALONE ? NONE : UNCHANGED;
            pending = cursor.folded;
            cursor.advance();
        }
        const u32 byte = pending & 0xff;
        pending >>= 8;
        return byte;
    }

    INLINE bool next(uint4& block) {
        block = {};
#pragma unroll 1
        for (int i = 0; i < BLOCK; i++) {
            push_byte(block, next_byte());
        }
        return block.x != ~0u;
    }
};

INLINE bool same(uint4 a, uint4 b) { return ((a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w)) == 0; }

INLINE u64 mix(const Arguments& a, u64 hash, uint4 block) {
    const u64 low = (u64(block.y) << 32 | block.x) ^ a.seeds[0], high = (u64(block.w) << 32 | block.z) ^ hash;
    return low * high ^ __umul64hi(low, high);
}

INLINE u32 slot_of(const Arguments& a, u64 hash) {
    const u32 pilot = __ldg(a.pilots + __umulhi(u32(hash >> 32), u32(a.buckets)));
    return __umulhi((u32(hash) ^ pilot) * 0x9e3779b1, u32(a.slots));
}

// The slot of a word, or NONE. A word that is found is left at its end.
template <class Word> INLINE u32 find(const Arguments& a, Word& word) {
    Word again = word;
    uint4 block;
    u64 hash = a.seeds[1];
    u32 count = 0;
    while (word.next(block)) {
        if (count++ * BLOCK >= u32(a.longest)) return NONE;
        hash = mix(a, hash, block);
    }
    const u32 slot = slot_of(a, hash);
    const uint4 entry = __ldg(a.blocks + slot);
    if (count > 1 && (entry.x != LONG || entry.y != u32(hash) || entry.w != count)) return NONE;
    for (const uint4* key = a.blocks + (count > 1 ? entry.z : slot); again.next(block); key++) {
        if (!same(block, __ldg(key))) return NONE;
    }
    return slot;
}

// `at` and `len` are in the tile, and `position` in the text. A tile in which folding `shrinks` a character, as it
// does a long s, does not hold its words' folded bytes. A word that is found gets its true `len`.
INLINE u32 find_word(const Arguments& a, const Tile& tile, u32 at, int& len, i64 position, bool shrinks) {
    if (!shrinks) {
        FromTile word{tile, at, len};
        if (len <= BLOCK) {
            uint4 block;
            __builtin_assume(len > 0);
            word.next(block);
            const u32 slot = slot_of(a, mix(a, a.seeds[1], block));
            return same(block, __ldg(a.blocks + slot)) ? slot : NONE;
        }
        if (min(len, LONGEST_IN_TILE + 1) > int(a.longest)) return NONE;
        if (len <= LONGEST_IN_TILE) return find(a, word);
    }
    FromText word{Cursor(a, position, 0)};
    const u32 slot = find(a, word);
    len = word.cursor.position - position;
    return slot;
}

// Outside the text there are line feeds.
INLINE uint4 load_block(const Arguments& a, i64 position) {
    if (position >= 0 && position + BLOCK <= a.len) return __ldg(reinterpret_cast<const uint4*>(a.text + position));
    uint4 block = {};
#pragma unroll 1
    for (i64 at = position; at < position + BLOCK; at++) {
        push_byte(block, u64(at) < u64(a.len) ? a.text[at] : '\n');
    }
    return block;
}

// A bit for each byte from `position` on that starts a slot, as far as a span's last character reaches.
INLINE u64 slot_starts(const Arguments& a, i64 position) {
    u64 bits = 0;
    if constexpr (SLOTTED) {
        const i64 offset = position + i64(a.phase);
        const u64 next = offset <= 0 ? u64(-offset) % a.width : a.width - 1 - u64(offset - 1) % a.width;
        for (u64 bit = next; bit < SPAN + 3; bit += a.width) bits |= 1ull << bit;
    }
    return bits;
}

INLINE u32 low_bits(i64 count) { return count <= 0 ? 0 : count >= SPAN ? ~0u : (1u << count) - 1; }

// Shifts the top bits of four bytes into the top of a mask.
INLINE u32 push_top_bits(u32 mask, u32 bytes) { return mask >> 4 | ((bytes & TOP_BITS) * 0x204081 & 0xf0000000); }

INLINE u32 fold_ascii(u32 bytes, u32 case_bits) {
    const u32 ascii = bytes & ~TOP_BITS;
    const u32 from_a = ascii + (0x80 - 'A') * 0x01010101, past_z = ascii + (0x7f - 'Z') * 0x01010101;
    return bytes | ((from_a & ~past_z & ~bytes) >> 2 & case_bits);
}

// A bit for each byte of a lane's span.
struct Marks {
    // The borders are before and after each character that stands alone.
    u32 in_words = 0, borders = 0, invalid = 0;
    bool shrinks = false;
};

// What a block knows of the shortest characters without a look at the table: 1 for an ASCII character that is looked
// up, for one that stands alone, and for a word character of two bytes that folds to itself.
struct Shortcuts {
    u8 ascii[256], alone[HAS_ALONE ? 256 : 1], pairs[0x800];
    // The class of each ASCII character. A folded one fits too.
    u8 classes[HAS_PHRASES ? 128 : 1];
};

// A bit for the first byte of each such pair. `following` are the four bytes after the span.
INLINE u32 mark_plain_pairs(const Shortcuts& shortcuts, const u32 (&words)[8], u32 following) {
    u32 marks = 0;
#pragma unroll
    for (int i = 7; i >= 0; i--) {
        const u32 first = words[i], second = __funnelshift_r(first, i == 7 ? following : words[i % 7 + 1], 8);
        const u32 well_formed = ((first & first << 1 & ~(first << 2) & second & ~(second << 1) & TOP_BITS) >> 7) * 0xff;
        // The halves of four code points, or 0.
        const u32 low = ((first << 6 & 0xc0c0c0c0) | (second & 0x3f3f3f3f)) & well_formed;
        const u32 high = first >> 2 & 0x07070707 & well_formed;
        const u32 upper = __byte_perm(low, high, 0x7362), lower = __byte_perm(low, high, 0x5140);
        marks = 2 * marks + shortcuts.pairs[upper >> 16];
        marks = 2 * marks + shortcuts.pairs[upper & 0xffff];
        marks = 2 * marks + shortcuts.pairs[lower >> 16];
        marks = 2 * marks + shortcuts.pairs[lower & 0xffff];
    }
    return marks;
}

// Marks and folds the characters beyond ASCII. Each belongs to the lane that has its first byte.
INLINE Marks mark_beyond_ascii(const Arguments& a, const Shortcuts& shortcuts, Tile& tile, const u32 (&words)[8],
                               u64 borders, u32 lane) {
    u32 beyond_ascii = 0, leads = 0, changing = 0, plain = 0;
#pragma unroll
    for (const u32 bytes : words) {
        beyond_ascii = push_top_bits(beyond_ascii, bytes);
        leads = push_top_bits(leads, bytes & bytes << 1);
    }
    if (__any_sync(ALL_LANES, __popc(leads) > FEW_LEADS)) {
        plain = mark_plain_pairs(shortcuts, words, __shfl_down_sync(ALL_LANES, words[0], 1)) & ~u32(borders >> 1);
        leads &= ~plain;
    }
    u64 valid = u64(plain) * 3, in_words = valid, apart = 0;
    for (; leads != 0; leads &= leads - 1) {
        const u32 bit = __ffs(leads) - 1;
        const Character character = decode(a, tile.four_bytes(lane * SPAN + bit));
        const u64 bits = u64((1u << character.len) - 1) << bit;
        if (SLOTTED && (borders & bits & bits << 1) != 0) continue;
        valid |= bits;
        if (character.word_class >= ALONE) in_words |= bits;
        if (HAS_ALONE && character.word_class == ALONE) apart |= bits ^ bits << 1;
        if (character.word_class > UNCHANGED) changing |= 1u << bit;
    }
    __syncwarp();
    bool shrinks = false;
    for (; changing != 0; changing &= changing - 1) {
        // Byte by byte, because the neighbours are other lanes' to change.
        u8* place = reinterpret_cast<u8*>(tile.folded) + lane * SPAN + __ffs(changing) - 1;
        const u32 len = __clz(~(u32(place[0]) << 24));
        u32 bytes = 0;
        for (u32 i = 0; i < len; i++) bytes |= u32(place[i]) << 8 * i;
        const u32 folded = decode(a, bytes).word_class;
        shrinks |= folded >> 8 * (len - 1) == 0;
        for (u32 i = 0; i < len; i++) place[i] = folded >> 8 * i;
    }
    const u32 spilled = __shfl_up_sync(ALL_LANES, u32(in_words >> 32) | u32(apart >> 32) << 8 | u32(valid >> 32) << 16, 1);
    const u32 invalid = beyond_ascii & ~(u32(valid) | spilled >> 16), own_borders = u32(apart) | (spilled >> 8 & 0xff);
    return {u32(in_words) | (spilled & 0xff), HAS_ALONE ? own_borders : 0, invalid, __any_sync(ALL_LANES, shrinks) != 0};
}

// Lists the set bits of all lanes, and gives their number.
INLINE u32 list_starts(Tile& tile, u32 starts, u32 lane) {
    u32 end = __popc(starts);
#pragma unroll
    for (u32 distance = 1; distance < 32; distance *= 2) {
        const u32 before = __shfl_up_sync(ALL_LANES, end, distance);
        if (lane >= distance) end += before;
    }
    for (u16* entry = tile.starts + end; starts != 0;) {
        const u32 bit = 31 - __clz(starts);
        *--entry = lane * SPAN + bit;
        starts ^= 1u << bit;
    }
    return __shfl_sync(ALL_LANES, end, 31);
}

// A place goes to the first slot that asks for it, which is likely a frequent one.
struct Tally {
    u32 owners[KEPT], counts[KEPT];

    INLINE void add(const Arguments& a, u32 slot) {
        const u32 place = slot % KEPT;
        u32 owner = static_cast<volatile u32*>(owners)[place];
        if (owner == NONE) owner = atomicCAS(owners + place, NONE, slot);
        if (owner == slot || owner == NONE) atomicAdd(counts + place, 1);
        else atomicAdd(a.counts + slot, 1ull);
    }
};

INLINE bool is_root(const Arguments& a, u32 slot) {
    return __ldg(reinterpret_cast<const u32*>(a.edges + a.edge_count) + slot / 32) >> slot % 32 & 1;
}

// Marks a count that needs no border after it.
constexpr u32 SURE = 1u << 31;

struct alignas(16) Walk {
    // A node of the core's `Phrases`, or NONE once no phrase goes on.
    u32 node;
    // Of the next character, from the block's first byte.
    u32 offset;
    // The count of the phrase that ends here, and the bytes of white space just taken.
    u32 ended = NONE, gap = 0;
};

// The text from a block's first byte on.
struct Rest {
    const u8* first;
    u32 len;
    i64 start;
};

// Takes one character.
INLINE Walk step(const Arguments& a, const Shortcuts& shortcuts, Tally& tally, Walk walk, Rest rest) {
    u32 folded = !SLOTTED && walk.offset < rest.len ? __ldg(rest.first + walk.offset) : 0x80;
    u32 len = 1, own_class = shortcuts.classes[folded & 0x7f];
    if (own_class > UNCHANGED && folded < 0x80) folded = own_class;
    if (folded >= 0x80) {
        // The byte before is in the walk's slot.
        const Cursor cursor(a, rest.start + walk.offset - 1, 1);
        len = cursor.character.len, own_class = cursor.character.word_class, folded = cursor.folded;
    }
    if (walk.ended != NONE && (walk.ended >= SURE || own_class < UNCHANGED)) tally.add(a, walk.ended & ~SURE);
    const u32 symbol = own_class == SPACE ? GAP : folded, mixed = walk.node * 0x9e3779b1 ^ symbol * 0x85ebca6b;
    u32 place = __umulhi((mixed ^ mixed >> 15) * 0xc2b2ae35, u32(a.edge_count));
    uint4 edge = __ldg(a.edges + place);
    while (edge.x != NONE & (edge.x != walk.node | edge.y != symbol)) {
        place = place + 1 == u32(a.edge_count) ? 0 : place + 1;
        edge = __ldg(a.edges + place);
    }
    // No phrase has two gaps in a row, so more white space finds no edge, and stays at its node.
    const u32 gap = own_class == SPACE ? walk.gap + len : 0, node = gap > len ? walk.node : edge.z;
    return {len == 0 | gap > MAX_GAP ? NONE : node, walk.offset + len, edge.w | (own_class < UNCHANGED ? SURE : 0), gap};
}

constexpr int STACK = HAS_PHRASES ? 64 : 1;

struct Walks {
    Walk* stack;
    u32 lane;
    Rest rest;
    u32 count = 0;

    INLINE void push(Walk walk) {
        const u32 pushing = __ballot_sync(ALL_LANES, walk.node != NONE);
        if (walk.node != NONE) stack[count + __popc(pushing & ((1u << lane) - 1))] = walk;
        count += __popc(pushing);
        __syncwarp();
    }

    INLINE void step_until_fewer(u32 than, const Arguments& a, const Shortcuts& shortcuts, Tally& tally) {
        while (count >= than) {
            const u32 taken = min(count, 32);
            count -= taken;
            const Walk walk = lane < taken ? step(a, shortcuts, tally, stack[count + lane], rest) : Walk{NONE};
            __syncwarp();
            push(walk);
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, 1024 / THREADS) count(const __grid_constant__ Arguments a) {
    extern __shared__ Tile tiles[];
    auto& stacks = *reinterpret_cast<Walk(*)[WARPS][STACK]>(tiles + WARPS);
    __shared__ Tally tally;
    __shared__ Shortcuts shortcuts;
    static_assert(sizeof(Tile) + STACK * sizeof(Walk) <= WARP_BYTES);
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, case_bits = a.folds_case ? 0x20202020 : 0;
    Tile& tile = tiles[warp];
    for (u32 i = threadIdx.x; i < KEPT; i += THREADS) {
        tally.owners[i] = NONE;
        tally.counts[i] = 0;
    }
    for (u32 i = threadIdx.x; i < 256; i += THREADS) {
        const u32 own_class = i < 128 ? class_of(a, i) : SEPARATOR;
        shortcuts.ascii[i] = own_class >= ALONE;
        if (HAS_PHRASES && i < 128) shortcuts.classes[i] = own_class;
        if constexpr (HAS_ALONE) shortcuts.alone[i] = own_class == ALONE;
    }
#pragma unroll
    for (u32 first = 0; first < 0x800; first += THREADS) {
        const u32 code = first + threadIdx.x;
        shortcuts.pairs[code] = (class_of(a, code) == UNCHANGED) & (code >= 128);
    }
    if (lane < 4) tile.folded[32 * SPAN / 4 + lane] = 0;
    if (lane == 0) tile.continues[32] = 0;
    __syncthreads();

    u32 invalid_bytes = 0;
    const u64 first_tile = blockIdx.x * a.tiles_per_block, end_tile = min(first_tile + a.tiles_per_block, a.tiles);
    const i64 block_start = a.origin + i64(first_tile) * OWN_BYTES;
    const bool is_space_a_gap = class_of(a, ' ') == SPACE;
    Walks walks{stacks[warp], lane, {pinned(a.text + block_start), u32(min(a.len - block_start, i64(~0u))), block_start}};
    for (u64 index = first_tile + warp; index < end_tile; index += WARPS) {
        const i64 tile_start = a.origin + i64(index) * OWN_BYTES - SPAN, position = tile_start + lane * SPAN;
        const uint4 low = load_block(a, position), high = load_block(a, position + BLOCK);
        u32 words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
        u32 in_words = 0, alone = 0, all_bits = 0;
#pragma unroll
        for (int i = 7; i >= 0; i--) {
#pragma unroll
            for (int byte = 3; byte >= 0; byte--) {
                const u32 code = __byte_perm(words[i], 0, 0x4440 + byte);
                in_words = 2 * in_words + shortcuts.ascii[code];
                if constexpr (HAS_ALONE) alone = 2 * alone + shortcuts.alone[code];
            }
            all_bits |= words[i];
            words[i] = fold_ascii(words[i], case_bits);
        }
        uint4* own_span = reinterpret_cast<uint4*>(tile.folded) + 2 * lane;
        own_span[0] = {words[0], words[1], words[2], words[3]};
        own_span[1] = {words[4], words[5], words[6], words[7]};
        __syncwarp();

        const u64 borders = slot_starts(a, position);
        Marks marks;
        if (__any_sync(ALL_LANES, all_bits & TOP_BITS)) {
            marks = mark_beyond_ascii(a, shortcuts, tile, words, borders, lane);
        }
        in_words |= marks.in_words;
        u32 owned = lane == 0 || lane == 31 ? 0 : ~0u;
        if (index == 0 || index == a.tiles - 1) owned &= low_bits(a.to - position) & ~low_bits(a.from - position);
        invalid_bytes += __popc(marks.invalid & owned);
        const u32 after_word = __funnelshift_l(__shfl_up_sync(ALL_LANES, in_words, 1), in_words, 1);
        if constexpr (HAS_ALONE) marks.borders |= alone | __funnelshift_l(__shfl_up_sync(ALL_LANES, alone, 1), alone, 1);
        const u32 continues = in_words & after_word & ~(u32(borders) | marks.borders);
        tile.continues[lane] = continues;
        const u32 word_count = list_starts(tile, in_words & ~continues & owned, lane);
        __syncwarp();

        for (u32 word = lane; (HAS_PHRASES ? word - lane : word) < word_count; word += 32) {
            Walk walk{NONE};
            if (word < word_count) {
                const u32 at = tile.starts[word], next = at + 1;
                const u32 following = __funnelshift_r(tile.continues[next / 32], tile.continues[next / 32 + 1], next);
                int len = __clz(__brev(~following)) + 1;
                const u32 slot = find_word(a, tile, at, len, tile_start + at, marks.shrinks);
                if (slot != NONE) tally.add(a, slot);
                if (HAS_PHRASES && slot != NONE && is_root(a, slot)) {
                    // Most roots have a space after them, whose node is known.
                    const u32 end = at + len;
                    const bool has_gap = !SLOTTED && is_space_a_gap && end < 32 * SPAN && reinterpret_cast<const u8*>(tile.folded)[end] == ' ';
                    walk = {has_gap ? u32(a.slots) + slot : slot, u32(tile_start - block_start) + end + has_gap, NONE, has_gap};
                }
            }
            if constexpr (HAS_PHRASES) {
                walks.push(walk);
                walks.step_until_fewer(32, a, shortcuts, tally);
            }
        }
        __syncwarp();
    }
    if constexpr (HAS_PHRASES) walks.step_until_fewer(1, a, shortcuts, tally);

    __syncthreads();
    for (u32 i = threadIdx.x; i < KEPT; i += THREADS) {
        if (tally.counts[i] != 0) atomicAdd(a.counts + tally.owners[i], u64(tally.counts[i]));
    }
    if (invalid_bytes != 0) atomicAdd(a.counts + a.invalid_at, u64(invalid_bytes));
}
