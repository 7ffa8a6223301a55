"""What is known of words before a store has anything to say. Lower case, no accents, and from general usage."""


def _words(text: str) -> frozenset[str]:
    """Return the set of the words in a text, split at white space."""
    return frozenset(text.split())


# Never searched for, unless a query has nothing else.
STOP = _words(
    """a about above after again against all also am an and any are aren as at be because been before being below
    between both but by can cannot could couldn did didn do does doesn doing don done down during each either else ever
    few for from further had hadn has hasn have haven having he her here hers herself him himself his how however i if
    in into is isn it its itself just let ll may me might more most much must my myself no nor not now of off on once
    only or other ought our ours ourselves out over own please re s same shall she should shouldn so some such t than
    that the their theirs them themselves then there these they this those though through to too under until up upon us
    ve very was wasn we were weren what when where whether which while who whom whose why will with won would wouldn
    yet you your yours yourself yourselves many
    и в во не что он на я с со как а то все она так его но да ты к у же вы за бы по только ее мне было вот от меня
    еще нет о из ему когда ли если уже или ни быть был до вас там они тут где есть для мы их чем была это этот какой
    какая какое какие почему зачем сколько наш наша
    什么 怎么 我们 你们 他们 这个 那个 多少 哪里 为什 是什 是多 一下 です ます すか した して"""
)

# Stop words that can still turn a meaning, as in "all" against "only". They count half, and not at the gate.
SMALL = _words("after all before between down each into no not off only out over same under up")

SOCIAL = _words(
    """ok okay yes yeah yep nope sure fine good great nice cool perfect awesome excellent thanks thank thx cheers hi
    hello hey bye morning afternoon evening sorry oops hmm oh lgtm sounds looks
    ок хорошо спасибо привет 好的 谢谢 你好 あり りが がと とう はい 감사"""
)
# These name no subject in any prompt.
EMPTY = SOCIAL | _words(
    """go make get give take put use see look tell say think need want know work happen thing something anything
    everything way one two first second last next new time today done left still already really actually maybe well
    right wrong back remind recap code file function line error bug issue problem output step option change
    idea approach stuff bit little lot quite pretty anyway instead rather another different better worse mean seem"""
)
# What people say to steer an agent in any project. In "run the tests" they name no subject, and in "how do I run the
# tests?" they do. A large store shows such words by how common they are, but one of three memories cannot.
STEERING = EMPTY | _words(
    """ahead continue proceed resume carry keep stop wait skip leave finish start try retry undo revert repeat rerun run
    check review show list explain summarize help like fix update edit add remove delete rename move write read open
    create implement apply handle refactor clean stage push pull rebase fail pass comment readme diff main master origin
    message rest case test lint linter format build install branch pr commit merge log doc version server ship deploy
    break broke broken ignore cancel pause hold redo restore roll verify confirm double print describe modify drop close
    save tidy simplify shorten improve optimize compile rebuild squash amend stash bump restart debug investigate plan
    warning result patch typo method class variable folder part detail edge hard harder careful quick fast short shorter
    long simple later full whole complete ready split unit suite remaining example progress
    продолжай давай дальше исправь 继续 可以 続け けて 계속"""
)
# A question with one of these is about the work at hand, not about how the project does things.
AT_HAND = _words(
    """why it this that these those you your now next still left did about many fail fails failed failing pass
    passes passed passing broke broken wrong look looks say says"""
)

# "How do I do X in Python" names the setting, not the subject, and code rarely names its own language.
LANGUAGES = _words("python python2 python3 javascript typescript java golang rust ruby php kotlin swift bash")

QUESTION = _words("what which where when who whom whose why how remind какой какая какие где когда почему сколько")
AUXILIARY = _words("do does did is are was were has have had will would should can could s exactly")
ASKING_FOR_WORK = _words("can could would will")  # before "you" or "we", they open an order and not a question
LOOKING_BACK = _words("did was were had done happened fixed changed worked recap summarize summarise")

# The person turns something down, or contradicts it.
OBJECTION = _words(
    """no nope not never don won isn doesn wrong incorrect correction actually rather against drop scrap scratch forget
    abandon ditch reject rejected veto vetoed stay stick outdated obsolete нет"""
)
# A statement with one of these replaces an earlier one.
CHANGE = _words(
    """now instead actually correction corrected update updated longer anymore changed change switched switch moved
    migrated replaced renamed raised lowered increased decreased reduced bumped doubled halved dropped reverted
    upgraded downgraded scratch since wrong теперь"""
)
POINTING_BACK = _words("it that this those them one option yes ok okay then too")
CONSENT = _words("yes yeah yep sure ok okay lgtm")

# Each is a way to ask how work stands. A prompt has to hold all the words of one, and name nothing else.
_RESUMING = [
    _words(phrase)
    for phrase in """where were; where was i; where are we; where am i; where stand; where stop; where stopped;
    where got; where get; left off; leave off; pick up; what working; what doing we; what doing i; what left;
    what remains; what remaining; what next; what outstanding; what open still; what pending; catch up; up to speed;
    fill me in; recap; resume; continue last; continue yesterday; continue previous; last session; last time what;
    what status; what state; how far; lost track; todo list; what todos; brief me; на чем остановились""".split(";")
]
_NO_SUBJECT = STOP.union(
    SOCIAL,
    *_RESUMING,
    _words("""things everything tasks task items work project branch current currently quick quickly bring give tell
    show remind go going back today exactly anyway want need like know"""),
)
LONGEST_RESUMING = 30  # words


def asks_to_resume(said: list[str]) -> bool:
    """Return True if a prompt, given as its lower-case words `said`, only asks where the work was left off.

    A reason may follow, as in "where were we? I was away".
    """
    if len(said) > LONGEST_RESUMING or {"recap", "yesterday"} <= set(said):  # that asks about the day
        return False
    if said[:1] in (["where"], ["catch"]) and "i" in said[3:]:
        said = said[: said.index("i", 3)]
    return _NO_SUBJECT.issuperset(said) and any(phrase.issubset(said) for phrase in _RESUMING)
