"""Word lists, in lower case and without accents. They were written from general usage, not from any data set."""


def _words(text: str) -> frozenset[str]:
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

# What people say to steer an agent in any project. They are searched for, but never open the gate by themselves.
CHATTER = _words(
    """ok okay k yes yeah yep yup nope sure fine good great nice cool perfect awesome excellent amazing right wrong
    correct thanks thank thx ty cheers hi hello hey bye morning afternoon evening night sorry oops hmm hm ah oh wow lol
    lgtm sounds looks seems works well better worse really actually maybe still already almost exactly quite pretty
    bit little lot agree agreed approved got gotcha understood never mind nevermind whatever anyway instead rather
    go ahead continue proceed resume carry keep stop wait hold pause cancel abort skip ignore leave forget finish start
    begin try retry redo undo revert restore roll rollback repeat rerun run execute do make get give take put use see
    look check verify confirm double review show list print display tell say explain describe summarize summarise
    summary think help need want like know mean sense understand work fix change update edit modify add remove delete
    drop rename move write rewrite read open close save create implement apply handle refactor clean cleanup tidy
    simplify shorten improve optimize format lint linter build rebuild compile test commit push pull merge rebase
    squash amend stash ship bump install restart debug investigate plan break broken fail failure pass happen
    code file folder function method class variable line comment doc docs docstring documentation readme typo
    error bug issue problem warning mistake output result log diff patch pr branch main master version message
    step option approach way idea thing stuff something anything everything nothing one two three first second third
    last next previous another rest remaining new old time today case edge part detail verbose hard harder carefully
    quick quickly fast faster short shorter long longer simple simpler back later dev server example status progress
    different similar separate split combine sort full whole entire complete done ready traceback
    unit extra less pick prefer switch app project repo codebase remind recap
    ок хорошо спасибо продолжай продолжи давай дальше исправь
    继续 好的 谢谢 可以 続け けて あり りが がと とう はい 계속 감사"""
)

# Chatter in an order, such as "run the tests", but the subject of a question such as "how do I run the tests?".
ROUTINE = _words("test lint linter format build install branch pr commit merge log doc docs version server ship")
# A question with one of these is about the work at hand, not about how the project does things.
AT_HAND = _words(
    """why it this that these those you your here now next still left did about many fail fails failed failing pass
    passes passed passing broke broken wrong look looks say says"""
)

# "How do I do X in Python" names the setting, not the subject, and code rarely names its own language.
LANGUAGES = _words("python python2 python3 javascript typescript java golang rust ruby php kotlin swift bash")

QUESTION = _words("what which where when who whom whose why how какой какая какие где когда почему сколько")
SHARED_PAST = _words("we our us my remember remind recall decide decided agreed chose earlier previously мы наш")
RECAP = _words("recap summarize summarise")
PAST_WORK = _words("did done happened fixed changed worked")

OBJECTION = _words("wrong incorrect correction actually")
# A statement with one of these corrects an earlier one.
CHANGE = _words(
    """now instead actually correction corrected update updated longer anymore changed change switched switch moved
    migrated replaced renamed raised lowered increased decreased reduced bumped doubled halved dropped reverted
    upgraded downgraded scratch теперь"""
)
