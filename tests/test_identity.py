from graphgauge.identity import stream_seed


def test_seeds_of_streams_never_change():
    """They lie outside the source that run ids hash, so a change would mix old and new runs under one id."""
    assert stream_seed(0, "weights") == 174433883055019982
