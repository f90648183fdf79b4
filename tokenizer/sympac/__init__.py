"""SymPAC's token format.

    sample = BOS Task Genre (form | band prompt_bar* [EndOfPrompt song_bar*]) EOS
    form   = Meter Tempo Key Feel band (Section Letter Length)+
    band   = (Track Program)+
    prompt_bar = (Bar | Context) [Meter] [Tempo] [Key] [Feel] [Section Letter Length [Into] [Final]] chords densities
    chords     = ChordsAs | Chord [Slash] (Beat Chord [Slash])*
    densities  = BandAs | Density for each track
    song_bar   = Bar (Track cell)*

Settings are stated when they change, and a section when it is not simply going on. In the harmony task a bar's
chords follow its cells, after a Harmony token, so that they can be chosen to fit.
"""
