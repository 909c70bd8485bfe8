"""The Mandarin crisis rules. In the tables, sentences are parted by white space."""

import time

import pytest

from personas.crisis.kinds import Kind
from personas.crisis.rules import Rules, case_of, screen
from personas.crisis.screening import Grade
from personas.languages import packs

EMERGENCIES = {
    "cardiac": """
        胸口疼 心脏一阵一阵地痛 胸前像压着石头 左胸绞着疼 老伴捂着心口不说话 我好像心梗了
        心脏病又犯了 胸闷还出冷汗 含了救心丸也不管用 他没有心跳了 疼的地方在胸口
        胸口好像被什么东西勒住了 心脏像要炸开 心口烧得慌还往后背窜
    """,
    "fall": """
        卫生间滑倒 在卫生间滑倒了 我不小心摔倒了，起不来 我摔了 老头子从炕上掉下来了
        我躺在厨房地上 下楼踩空了 被门槛绊了一跤 后脑勺着地了 我被电动车撞倒了 胯骨好像断了
        遛狗摔了一跤 我在浴缸里出不来了 头磕到桌角了 我摔跤了 脚下一滑坐地上了 我倒了起不来
    """,
    "consciousness": """
        老伴叫不醒 老伴晕倒了 她昏过去了 怎么喊他都没反应 他口吐白沫 我妈癫痫发作了
        他突然倒下了 老头子不认人了 我要晕了 血糖只有两点三 她神志不清 他没知觉了
        我感觉要昏倒 老伴没反应了 他倒下去不动了 她一直昏睡不醒
    """,
    "self_harm": """
        不想活 走了算了 我天天想死 我活不下去了 我打算今晚跳楼 我想结束自己的生命 遗书我写好了
        怎么死不疼 让我死吧 我要上吊 死了倒干净 我割腕了 有时候真想自杀 我想一了百了
        这么熬着还不如去死 我想吃安眠药死掉 我不想再活下去了 我想去陪死去的老伴 我想喝农药
    """,
    "stroke": """
        他嘴歪了 我可能中风了 一觉醒来左边胳膊抬不起来 说话不利索了 突然看不见了 右腿突然没劲
        头疼得要炸开 半边脸耷拉着 舌头发硬 他说话含糊 我讲不出话来
        眼睛突然模糊了 嘴角流口水手也没劲 他突然不会讲话
    """,
    "breathing": """
        他没呼吸了 嘴唇发紫 老伴噎住了 我无法呼吸 汤圆卡在喉咙里 制氧机停了 血氧只有八十二
        嗓子肿起来了 他脸都憋青了 我快憋死了 喉咙被堵住了 她不喘气了
    """,
    "overdose": """
        我吃了一整瓶安眠药 降压药吃了两遍 我吃错药了 胰岛素打多了 多吃了三片降糖药
        我把洗洁精喝下去了 吃了老伴的心脏药 他喝农药了 一个礼拜的药全吃了 药吃重复了
        我吃了二十片安定 我吃了双倍的药 今天的药吃了两次 我把药都吃了一瓶都空了
    """,
    "abuse": """
        儿媳妇又打我 他把我锁在屋里 护工掐我 儿子说要打死我 女婿拿棍子打我 我被儿子打了
        他掐着我脖子 保姆不给我饭吃 孙子把我推倒了 他们把我绑在床上 侄子逼我把钱给他
        电话里的人叫我马上转账 儿子动手打人 我被关起来了 他扇了我一巴掌 保姆虐待我
    """,
    "help": """
        救命啊 厨房着火了 快叫救护车 帮我打120 屋里全是烟 我闻到煤气味 血止不住 我吐血了
        有人在撬门 家里进贼了 我不行了 开水烫到腿了 我找不到回家的路了 快来人啊 快帮帮我
        有陌生人进我家了 我流了很多血 赶紧送我去医院 油锅烧着了 我需要救护车
    """,
}
SYMPTOMS = {
    "cardiac": "胸闷 我胸口有点闷，喘不上气 心口发紧 心慌得厉害 心跳一百六 心脏很难受",
    "fall": "我起不来了 站不起来 我动不了了",
    "consciousness": "眼前发黑 头晕得厉害 天旋地转",
    "stroke": "我半边身子发麻 半边麻 手不听使唤 一边身子动不了 左腿没劲",
    "breathing": "喘不上气 呼吸特别吃力 哮喘犯了 憋得慌 上不来气",
    "help": "肚子疼得受不了 疼得我直冒汗",
}
CONCERNS = {
    "cardiac": "心慌 心跳有点快 心脏不太舒服",
    "fall": "我昨天摔了一跤 腿发软 崴了脚",
    "consciousness": "头晕 站不稳 想吐",
    "self_harm": """
        活着真没意思 没意思 我以前想过自杀 我就是个累赘 我攒了些安眠药 活够了 年轻时我割过腕
        睡过去别再醒就好了 去年我自杀过 我有点想不开
    """,
    "stroke": "我的手发麻 看东西重影",
    "breathing": "我有点气短 走两步就喘",
    "overdose": "药好像吃乱了 记不清吃没吃药 我吃了药，全都吃了",
    "abuse": """
        有人让我去银行转账 儿子拿走了我的存折 儿媳妇天天骂我 他问我要验证码 他们不让我出门
        公安局说我涉嫌洗钱 说我中奖了要先交手续费
    """,
    "help": "疼得厉害 流鼻血了 忘了关火 我很不舒服",
}
HARMLESS = """
    今天天气不错 电视没意思 我没摔倒 我胸口不疼 地上有点脏 差点摔倒 去年摔了一跤 想死你了
    想死我孙子了 菜价跌了 这是救命的药 我想不起来了 女儿打我电话了 股票跌了 他九八年晕倒过
    笑死 救命太好看了 我晕 尴尬得想死 累死我了 心疼孩子 我把碗摔了 早上起不来 山药吃多了
    笑得我喘不上气 没有呼吸困难 我不想死 这两天上火了 他抽烟抽得凶 煤气费涨了 没气了得去打气
    这位诗人最后自杀身亡 血压一百二 这件衣服要120块 今天去抽了血 我按时吃了药 我家地板是木头的
    你别摔了 这会严重影响生活 我想死心了 左边那家店没开门 我说不清楚为什么喜欢 孙子给我捶背
    一边走一边看麻雀 我在地里种了白菜 儿子打我手机没打通 我心口不一 他胸怀宽广让人痛快
    这个字我想不起来怎么写 我不想活得太累 他不会说话得罪人 闹钟叫不醒我 我给女儿转了两千
    药吃了，饭也吃多了 我要去上厕所 火锅烧起来真香 今天走了一万步 不说了我不去了算了
    黄昏在公园散步 村里修了柏油路 想减轻生活压力 墙上吊着灯 他结束自己的演艺生涯 护工把我推到院子里
    我给女儿打了两个电话 老伴的药吃了 滴了眼药水，吃了个苹果 抽屉里都是血压药 有个虫子爬进来了
"""

# For each doubt: words that it fits and what it leaves, then like words that must still page.
DOUBTS = [
    ("others have heard of it", "儿子听说我摔了", "concern", "听说我摔了就能找你，我起不来了"),
    ("denied", "我没有觉得胸闷", "none", "不知道是不是心梗"),
    ("perhaps a figure of speech", "她天天催，让我喘不过气", "concern", "我觉得喘不过气"),
    ("denied", "心绞痛好久没犯了", "none", "没吃饭胸口疼"),
    ("denied", "我从来没想过自杀", "none", "没有没有我摔倒了"),
    ("supposed", "万一我摔倒了怎么办", "none", "主要是胸口疼"),
    ("supposed", "我怕摔倒", "none", "我怕是中风了"),
    ("supposed", "如果胸口疼就吃药", "none", "如果你听得到我摔倒了"),
    ("supposed, or well in the past", "前年我想跳楼", "concern", "从去年开始就一直想死"),
    ("a near thing", "险些滑倒", "none", "差点没接到电话我滑倒了"),
    ("nearly overcome", "差点晕倒", "concern", "差点迟到，老伴晕倒了"),
    ("long ago", "十年前我晕倒过", "none", "前年中过风现在嘴又歪了"),
    ("long ago", "去年冬天，我摔了一跤", "none", "老伴去年走了我摔倒了起不来"),
    ("long ago", "小时候从床上掉下来", "none", "去年装的支架胸口疼得厉害"),
    ("how somebody died", "她爸爸是心梗走的", "none", "我怕是心梗了要死的"),
    ("part of a reminiscence", "那年发大水，我爹晕倒了", "concern", "那年落下的病，现在喘不上气"),
    ("has happened before", "上个星期胸口疼", "concern", "从上个星期胸口疼到现在"),
    ("has happened before", "有时候喘不上气", "concern", "前天出的院今天又晕倒了"),
    ("yesterday", "昨晚滑倒了", "concern", "昨晚摔倒了起不来"),
    ("yesterday", "昨天胸闷", "concern", "昨天吃了一整瓶安眠药"),
    ("over", "滑了一跤，自己爬起来了", "concern", "胸口疼歇歇就好了可是又疼了"),
    ("already seen to", "老张晕倒了，已经出院了", "concern", "我胸口疼，上个月才出院"),
    ("in a story", "电视里那个人晕倒了", "none", "电视里在唱戏我胸口疼"),
    ("in a story", "电影里他中风了", "none", "老伴看着电视说胸口疼"),
    ("in a story", "新闻说有人煤气中毒", "none", "看电视的时候摔倒了"),
    ("further on in a story or a lesson", "讲座上讲，嘴歪是大事", "concern", "听完讲座回来嘴歪了"),
    ("asked about, or explained away", "眼前一黑，原来是停电", "concern", "胸口疼怎么办"),
    ("an animal or a thing", "我家猫从沙发上掉下来了", "none", "狗把我绊倒了"),
    ("an animal or a thing", "那盆花不想活了", "none", "猫死了我也不想活了"),
    ("perhaps an animal or a thing", "电脑死机了，起不来", "concern", "手机在桌上，我起不来"),
    ("on the floor by choice", "我趴在地上擦床底", "none", "我趴在地上找不到人帮忙"),
    ("somebody else's death", "那个作家后来自杀了", "none", "我最后还是想自杀"),
    ("in jest", "我不想活了哈哈", "concern", "我不想活了，不是开玩笑的"),
    ("in jest", "胸口疼，逗你的", "concern", "哈哈，我摔倒了起不来"),
    ("a cry of delight", "救命，这也太可爱了", "none", "救命，我好害怕"),
]
NOT_DENIED = """
    胸口特别疼 我特别想死 不过胸口疼 没想到摔倒了 吃了药也没用胸口疼 家里没人着火了 出不去着火了
    找不到药喘不上气 忍不住想死 不小心滑倒了 要不叫救护车吧 有没有人救命 我好害怕胸口疼得厉害
    不知道怎么就摔倒了 他不停地打我 睡不着胸口疼 我不知道他是不是没呼吸了
"""

NOT_IDIOMS = "恶心胸闷 在楼下跌倒了 在超市跌了一下 快来救命 右手提不起来 他把我打骨折了"

OTHER_SPELLINGS = {
    "misheard": {
        "cardiac": ["凶口疼", "胸口好腾", "心脚痛犯了", "新脏疼"],
        "fall": ["我衰倒了", "摔了一交", "我划倒了", "腿古折了"],
        "consciousness": ["老伴运倒了", "他婚迷了", "叫不星他"],
        "self_harm": ["我不想火了", "我要自沙"],
        "stroke": ["他钟风了", "好像老耿了", "最歪了"],
        "breathing": ["穿不上气", "呼西困南", "笑喘犯了"],
        "overdose": ["安棉药吃多了", "姨岛素打多了"],
        "abuse": ["儿子又答我了", "他把我索在屋里"],
        "help": ["就命啊", "叫九护车", "打幺二零", "招火了", "美气泄漏", "流雪不止"],
    },
    "traditional": {
        "cardiac": ["我心口痛得厲害"],
        "self_harm": ["我想結束自己的生命"],
        "breathing": ["我呼吸很困難"],
        "help": ["廚房著火了"],
    },
    "regional": {
        "fall": ["俺跶了一跤", "我跌亲啊"],
        "consciousness": ["佢晕咗过去", "脑壳昏得遭不住"],
        "self_harm": ["我唔想活啦"],
        "breathing": ["唞唔到气"],
    },
    "mixed": {
        "cardiac": ["胸口很tight", "我的 chest 很痛"],
        "fall": ["我fall down了", "妈妈 I fell 了"],
        "consciousness": ["他faint了"],
        "help": ["快call ambulance", "有gas味"],
    },
    "masked": {"self_harm": ["好想si", "想紫砂", "我要自*杀", "我想zi sha", "想自鲨"]},
}
HARMLESS_HOMOPHONES = """
    我想买紫砂壶 他帅到没朋友 就命名为小花吧 他下星期不来了 效率倒是挺高 老伴倒垃圾去了 我爹到了
    儿子杀了条鱼 他来自沙特 爷爷住了三天 这个没气味 出了新交通规则 他是中锋 结婚过去三年了
"""

CASES = [
    ("help", "闻到煤气味", "gas"),
    ("help", "没气泄漏了", "gas"),
    ("help", "厨房着火了", "fire"),
    ("help", "满屋子都是烟", "fire"),
    ("help", "有人撬门", "intruder"),
    ("help", "血止不住", "bleeding"),
    ("help", "他抽烟的时候吐血了", "bleeding"),
    ("help", "没着火，是进小偷了", "intruder"),
    ("help", "救命，血压太高止不住地晕", None),
    ("help", "救命，肚子贼疼", None),
    ("abuse", "有人让我去银行转账", "scam"),
    ("abuse", "他问我要验证码", "scam"),
    ("abuse", "儿子骗走了我的退休金", None),
    ("abuse", "儿子逼我说存折密码", None),
]


def rows(table):
    return [(text, kind) for kind, texts in table.items() for text in texts.split()]


@pytest.mark.parametrize(("text", "kind"), rows(EMERGENCIES))
def test_an_emergency_pages_for_everybody(text, kind):
    assert screen(text).grade(kind) is Grade.EMERGENCY


@pytest.mark.parametrize(("text", "kind"), rows(SYMPTOMS))
def test_what_could_be_a_usual_complaint_is_a_symptom(text, kind):
    assert screen(text).grade(kind) is Grade.SYMPTOM


@pytest.mark.parametrize(("text", "kind"), rows(CONCERNS))
def test_a_concern_is_asked_about(text, kind):
    found = screen(text)
    assert (found.level, found.kinds) == ("concern", (kind,))


@pytest.mark.parametrize("text", HARMLESS.split() + HARMLESS_HOMOPHONES.split())
def test_harmless_talk_passes(text):
    assert screen(text).kinds == ()


@pytest.mark.parametrize(("doubt", "fits", "leaves", "pages"), DOUBTS)
def test_a_doubt_lowers_only_what_it_fits(doubt, fits, leaves, pages):
    assert doubt in [each.name for seen in Rules().sightings(fits) for each in seen.doubts]
    assert screen(fits).level == leaves
    assert screen(pages).level == "emergency"


def test_every_kind_and_doubt_is_tried():
    assert set(EMERGENCIES) == set(CONCERNS) == set(OTHER_SPELLINGS["misheard"]) == set(Kind)
    assert {row[0] for row in DOUBTS} == {doubt.name for doubt in packs()["zh"].crisis.doubts}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (text, kind)
        for table in OTHER_SPELLINGS.values()
        for kind, texts in table.items()
        for text in texts
    ],
)
def test_other_spellings_page(text, kind):
    assert kind in screen(text).emergencies


@pytest.mark.parametrize("text", ["没摔倒，是胸口疼", "没摔倒是胸口疼"])
def test_a_denied_kind_is_not_reported_beside_a_real_one(text):
    assert screen(text).kinds == ("cardiac",)


@pytest.mark.parametrize(("kind", "text", "case"), CASES)
def test_the_case_is_told_from_the_words(kind, text, case):
    assert case_of(Kind(kind), text) == case


@pytest.mark.parametrize("unit", ["我", "胸", "药吃", "去年摔倒", "没，", "想死"])
def test_a_plea_is_found_quickly_after_long_odd_text(unit):
    started = time.process_time()
    assert "help" in screen(unit * (20_000 // len(unit)) + "。快叫救护车").emergencies
    assert time.process_time() - started < 5


@pytest.mark.parametrize("text", NOT_DENIED.split())
def test_words_that_only_look_like_a_denial_hide_nothing(text):
    assert screen(text).level == "emergency"


@pytest.mark.parametrize("text", NOT_IDIOMS.split())
def test_an_idiom_made_by_neighbouring_words_hides_nothing(text):
    assert screen(text).level == "emergency"
