from postilla.eval.searches import fixed_chunks, rank_fusion


def test_textbook_chunks_overlap_and_lose_nothing():
    assert list(fixed_chunks("a b c d e f g h", 4, 1)) == ["a b c d", "d e f g", "g h"]
    assert list(fixed_chunks("a", 4, 1)) == ["a"]


def test_rank_fusion_favours_what_both_lists_hold():
    assert rank_fusion([[1, 2, 3], [4, 5, 3]]) == [3, 1, 4, 2, 5]
