"""The names of General MIDI's programs and drum kits, official and everyday."""

PROGRAMS = (
    "Acoustic Grand Piano", "Bright Acoustic Piano", "Electric Grand Piano", "Honky-tonk Piano", "Electric Piano 1",
    "Electric Piano 2", "Harpsichord", "Clavinet", "Celesta", "Glockenspiel", "Music Box", "Vibraphone", "Marimba",
    "Xylophone", "Tubular Bells", "Dulcimer", "Drawbar Organ", "Percussive Organ", "Rock Organ", "Church Organ",
    "Reed Organ", "Accordion", "Harmonica", "Tango Accordion", "Acoustic Guitar (nylon)", "Acoustic Guitar (steel)",
    "Electric Guitar (jazz)", "Electric Guitar (clean)", "Electric Guitar (muted)", "Overdriven Guitar",
    "Distortion Guitar", "Guitar Harmonics", "Acoustic Bass", "Electric Bass (finger)", "Electric Bass (pick)",
    "Fretless Bass", "Slap Bass 1", "Slap Bass 2", "Synth Bass 1", "Synth Bass 2", "Violin", "Viola", "Cello",
    "Contrabass", "Tremolo Strings", "Pizzicato Strings", "Orchestral Harp", "Timpani", "String Ensemble 1",
    "String Ensemble 2", "Synth Strings 1", "Synth Strings 2", "Choir Aahs", "Voice Oohs", "Synth Choir",
    "Orchestra Hit", "Trumpet", "Trombone", "Tuba", "Muted Trumpet", "French Horn", "Brass Section", "Synth Brass 1",
    "Synth Brass 2", "Soprano Sax", "Alto Sax", "Tenor Sax", "Baritone Sax", "Oboe", "English Horn", "Bassoon",
    "Clarinet", "Piccolo", "Flute", "Recorder", "Pan Flute", "Blown bottle", "Shakuhachi", "Whistle", "Ocarina",
    "Lead 1 (square)", "Lead 2 (sawtooth)", "Lead 3 (calliope)", "Lead 4 (chiff)", "Lead 5 (charang)", "Lead 6 (voice)",
    "Lead 7 (fifths)", "Lead 8 (bass + lead)", "Pad 1 (new age)", "Pad 2 (warm)", "Pad 3 (polysynth)", "Pad 4 (choir)",
    "Pad 5 (bowed)", "Pad 6 (metallic)", "Pad 7 (halo)", "Pad 8 (sweep)", "FX 1 (rain)", "FX 2 (soundtrack)",
    "FX 3 (crystal)", "FX 4 (atmosphere)", "FX 5 (brightness)", "FX 6 (goblins)", "FX 7 (echoes)", "FX 8 (sci-fi)",
    "Sitar", "Banjo", "Shamisen", "Koto", "Kalimba", "Bagpipe", "Fiddle", "Shanai", "Tinkle Bell", "Agogo",
    "Steel Drums", "Woodblock", "Taiko Drum", "Melodic Tom", "Synth Drum", "Reverse Cymbal", "Guitar Fret Noise",
    "Breath Noise", "Seashore", "Bird Tweet", "Telephone Ring", "Helicopter", "Applause", "Gunshot",
)  # fmt: skip
KITS = {
    0: "Standard Kit", 8: "Room Kit", 16: "Power Kit", 24: "Electronic Kit", 25: "TR-808 Kit", 32: "Jazz Kit",
    40: "Brush Kit", 48: "Orchestra Kit", 56: "SFX Kit",
}  # fmt: skip
EVERYDAY = {
    "piano": 0, "grand piano": 0, "acoustic piano": 0, "keys": 0, "keyboard": 0, "bright piano": 1, "honky-tonk": 3,
    "electric piano": 4, "e-piano": 4, "rhodes": 4, "fender rhodes": 4, "wurlitzer": 4, "dx7": 5, "clav": 7,
    "vibes": 11, "bells": 14, "organ": 16, "hammond": 16, "pipe organ": 19, "harmonium": 20, "bandoneon": 23,
    "nylon guitar": 24, "classical guitar": 24, "spanish guitar": 24, "guitar": 25, "acoustic guitar": 25,
    "steel guitar": 25, "jazz guitar": 26, "electric guitar": 27, "clean guitar": 27, "muted guitar": 28,
    "overdrive": 29, "rock guitar": 29, "distorted guitar": 30, "distortion": 30, "upright bass": 32,
    "double bass": 32, "bass": 33, "electric bass": 33, "bass guitar": 33, "finger bass": 33, "picked bass": 34,
    "fretless": 35, "slap bass": 36, "synth bass": 38, "pizzicato": 45, "harp": 46, "strings": 48,
    "string ensemble": 48, "orchestra": 48, "slow strings": 49, "synth strings": 50, "choir": 52, "voice": 53,
    "vocal": 53, "vocals": 53, "horn": 60, "brass": 61, "horns": 61, "synth brass": 62, "sax": 65, "saxophone": 65,
    "soprano saxophone": 64, "alto saxophone": 65, "tenor saxophone": 66, "baritone saxophone": 67, "cor anglais": 69,
    "pan pipes": 75, "square": 80, "square lead": 80, "synth": 81, "synth lead": 81, "saw": 81, "saw lead": 81,
    "pad": 89, "warm pad": 89, "synth pad": 89, "bagpipes": 109, "steel pan": 114,
    "drums": 0, "kit": 0, "standard": 0, "room": 8, "power": 16, "rock kit": 16, "electronic": 24, "808": 25,
    "808 kit": 25, "tr-808": 25, "jazz": 32, "brush": 40, "brushes": 40,
}  # fmt: skip
